import os
from dataclasses import replace
from pathlib import Path

import click

from skillsync.cli import import_report, options, output, workspace_report
from skillsync.registry.write.change import Mode
from skillsync.skill import names, paths
from skillsync.support import events, words
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.importing import copies, moving_in, plan, skills_lock, turnover
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.moving_in import ImportResult
from skillsync.workspace.importing.plan import ImportOptions, SkillPlan
from skillsync.workspace.state import location


@click.command("import")
@click.argument("places", metavar="[DIR]...", nargs=-1, type=options.PATH)
@options.to
@click.option("--folder", metavar="FOLDER", help="Where new skills go. [default: skills]")
@click.option(
    "--pick",
    "picks",
    metavar="DIR",
    multiple=True,
    help="The copy that wins where copies have diverged, or REGISTRY:NAME. Repeatable.",
)
@click.option(
    "--rename",
    "renames",
    metavar="DIR=NAME",
    multiple=True,
    help="Import a copy under another name. Repeatable.",
)
@click.option(
    "--adopt", is_flag=True, help="Turn each project over to a manifest and lock, without asking."
)
@options.targets
@options.mode
@options.as_json
def command(
    places: tuple[Path, ...],
    to: str | None,
    folder: str | None,
    picks: tuple[str, ...],
    renames: tuple[str, ...],
    adopt: bool,
    targets: tuple[str, ...],
    mode: Mode,
    as_json: bool,
) -> int:
    """Move existing skills, with their history, into a registry.

    Each DIR is a project, a folder of projects, a skills folder or one skill. Identical copies
    become one skill. Old text, authors and commit messages become visible in the registry, so look
    at --dry-run first.

    With no DIR, take over the `skills` tool's skills-lock.json, or the file that is given: each
    skill is locked at the revision that is installed now, and edited copies are rescued.
    """
    if not places or (len(places) == 1 and _is_lock_file(places[0])):
        if to or folder or picks or renames or mode.propose is not None:
            raise UsageError("those options need a folder to import", "Try `skillsync import .`.")
        chosen = InstallOptions(targets, dry_run=mode.dry_run)
        return _take_over_lock(places[0] if places else None, chosen, as_json)
    wanted = ImportOptions(to, folder, [*map(_pick, picks)], dict(map(_rename, renames)))
    found = copies.read(places)
    if not found:
        output.result(as_json, [], "There is nothing to import.")
        return 0
    asks = events.listener().interactive and not (mode.dry_run or as_json)
    result = _import_by_asking(found, wanted, mode) if asks else moving_in.run(found, wanted, mode)
    if not (asks or as_json):
        import_report.show_plan(result)
    if not as_json:
        import_report.show_outcome(result, mode.dry_run)
    projects = turnover.projects(result.settled)
    for project in () if mode.dry_run else projects:
        if not project.error and (adopt or (asks and events.agrees(import_report.offer(project)))):
            turnover.turn_over(project, result.registry.source, targets)
    if as_json:
        output.as_json(import_report.rows(result, projects))
    else:
        import_report.show_projects(projects, would=mode.dry_run and adopt)
    return import_report.show_problems(result, projects)


def _is_lock_file(place: Path) -> bool:
    if place.exists():
        return not (place.is_dir() or paths.is_skill_file(place.name))
    return place.suffix == ".json"


def _take_over_lock(file: Path | None, chosen: InstallOptions, as_json: bool) -> int:
    report = skills_lock.take_over(location.find(), chosen, file)
    idle = "Nothing to import ({skills} as locked)"
    code = workspace_report.show(report, chosen.dry_run, as_json, idle)
    if report.steps and not (code or chosen.dry_run):
        output.aside(f"Commit {location.MANIFEST} and {location.LOCK}; {skills_lock.FILE} can go")
    return code


def _pick(typed: str) -> str:
    return typed if ":" in typed and not os.path.exists(typed) else _real(typed)


def _rename(typed: str) -> tuple[str, str]:
    place, _, name = typed.rpartition("=")
    if not (place and names.is_valid(name)):
        raise UsageError(
            f"--rename {typed} is not a folder and a skill's name",
            "Write it as in --rename web/.claude/skills/review=web-review.",
        )
    return _real(place), name


def _real(typed: str) -> str:
    return os.path.realpath(os.path.expanduser(typed))


def _import_by_asking(found: list[Copy], wanted: ImportOptions, mode: Mode) -> ImportResult:
    """Have the person settle each divergence and agree to the plan, and then carry it out."""
    passed: set[str] = set()
    while True:
        result = moving_in.run(found, wanted, mode._replace(dry_run=True))
        unsettled = [skill for skill in result.skills if skill.rivals and skill.name not in passed]
        if not unsettled:
            break
        for skill in unsettled:
            settled = _settle(result, skill, wanted)
            if settled == wanted:
                passed.add(skill.name)
            wanted = settled
    import_report.show_plan(result)
    if count := sum(bool(skill.changes) for skill in result.skills):
        question = f"Import {words.count(count, 'skill')} into {result.registry.name}?"
        if not events.agrees(question):
            raise Error("nothing was imported", "Name fewer folders to import only some skills.")
    return moving_in.run(found, wanted, mode)


def _settle(result: ImportResult, skill: SkillPlan, wanted: ImportOptions) -> ImportOptions:
    """Ask what to do with diverged copies, and return the options with the answer."""
    import_report.show_rivals(result.registry, skill)
    numbered = {str(number): one for number, one in enumerate(skill.rivals, 1)}
    choices = click.Choice([*numbered, "rename", "diff", "skip"])
    while (answer := click.prompt("Which is the skill?", "skip", type=choices, err=True)) == "diff":
        import_report.show_differences(skill)
    if answer in numbered:
        places = {
            number: [plan.where(result.registry, skill.name, holder) for holder in one.holders]
            for number, one in numbered.items()
        }
        others = [pick for pick in wanted.picks if not any(pick in p for p in places.values())]
        return replace(wanted, picks=[*others, places[answer][0]])
    if answer == "skip":
        return wanted
    unpublished = [number for number, one in numbered.items() if not one.is_published]
    which = click.prompt("Rename which?", unpublished[-1], type=click.Choice(unpublished), err=True)
    while not names.is_valid(name := click.prompt("Its new name", err=True)):
        output.aside("A name is lower-case words with hyphens between them, as in web-review.")
    renamed = {str(copy.folder): name for copy in numbered[which].copies}
    return replace(wanted, renames={**wanted.renames, **renamed})
