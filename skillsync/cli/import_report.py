"""Showing what an import of folders plans and does."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from skillsync.cli import output, registry_report
from skillsync.git import work_tree
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import clock, words
from skillsync.workspace.importing import plan
from skillsync.workspace.importing.moving_in import ImportResult
from skillsync.workspace.importing.plan import SkillPlan
from skillsync.workspace.importing.revisions import LeftOut
from skillsync.workspace.importing.turnover import Project
from skillsync.workspace.importing.variants import Variant
from skillsync.workspace.state import location

_RELATIONS = {"same": "identical", "older": "older", "overruled": "not picked"}


def show_plan(result: ImportResult) -> None:
    """Print each skill with its copies, and say what becomes visible."""
    for skill in result.skills:
        if skill.rivals:
            show_rivals(result.registry, skill)
        elif not skill.error:
            _show_skill(result.registry, skill)
    if any(step.author for skill in result.skills for step in skill.changes):
        output.line(
            "History comes along: old text, authors and commit messages become visible to "
            f"everyone who can read {result.registry.name}."
        )


def show_rivals(registry: Registry, skill: SkillPlan) -> None:
    """Print the diverged copies of a skill side by side."""
    output.line(f"{skill.name}: these copies have diverged", bold=True)
    rows: list[tuple[object, ...]] = []
    for number, variant in enumerate(skill.rivals, 1):
        first, *alike = _places(registry, skill, variant)
        author, time = variant.last_change
        by = f"{output.person(author) or 'author unknown'}, {_day(time)}"
        changes = variant.summary_of_changes(skill.rivals[0]) if number > 1 else ""
        rows += [(number, first, by, changes), *(("", place, "", "") for place in alike)]
    output.table(("#", "Where", "Last change", "Compared with 1"), rows, cut=False)


def show_differences(skill: SkillPlan) -> None:
    for number, variant in enumerate(skill.rivals[1:], 2):
        output.line(f"From 1 to {number}:", bold=True)
        for change in variant.changes_from(skill.rivals[0]):
            output.patch(change.patch)


def show_outcome(result: ImportResult, dry_run: bool) -> None:
    counts = [len(skill.changes) for skill in result.skills if skill.changes]
    name = result.registry.name
    if not counts:
        output.line(f"There is nothing new for {name}.")
        return
    what = f"{words.count(len(counts), 'skill')} with {words.count(sum(counts), 'revision')}"
    if result.review:
        output.line(f"{'Would propose' if dry_run else 'Proposed'} {what} in {name}.")
        registry_report.show_review(result.review, dry_run)
        output.line(
            "Accepting it makes one revision of each skill, and keeps the commits in Git's "
            "history. Then import again to turn the projects over."
        )
    else:
        output.line(f"{'Would import' if dry_run else 'Imported'} {what} into {name}.")


def offer(project: Project) -> str:
    skills = words.some(project.skills)
    return f"Turn {output.path(project.root)} over to a manifest and lock, for {skills}?"


def show_projects(projects: Sequence[Project], *, would: bool) -> None:
    """Say what each project has locked and its owner has to commit, or how to get there."""
    for project in projects:
        if project.report:
            _show_turned_over(project)
    if any(project.report and work_tree.find(project.root) for project in projects):
        output.line(
            "Nothing is committed. The removal of tracked copies from Git is staged, and their "
            "files stay. After pulling that commit, colleagues run `skillsync install`."
        )
    if waiting := [output.path(one.root) for one in projects if not (one.report or one.error)]:
        lead = "Would turn" if would else "With --adopt, this command turns"
        output.line(f"{lead} {words.some(waiting)} over to a manifest and lock.")


def show_problems(result: ImportResult, projects: Sequence[Project]) -> int:
    """Name what was skipped, with the next step, and return the exit code."""
    for skill in result.skills:
        if skill.error:
            output.error(f"skipped {skill.name}: {skill.error.message}", skill.error.hint)
        elif skill.rivals:
            first = _places(result.registry, skill, skill.rivals[0])[0]
            last = _places(result.registry, skill, skill.rivals[-1])[0]
            output.error(
                f"skipped {skill.name}: its copies have diverged",
                f"Choose one, as with `--pick {shlex.quote(first)}`, or keep both, as with "
                f"`--rename {shlex.quote(last)}=NEW-NAME`.",
            )
    for project in projects:
        if error := project.error:
            output.error(f"{project.root} was not turned over: {error.message}", error.hint)
    failed = any(one.error or (one.report and one.report.failed) for one in projects)
    return int(failed or any(skill.error or skill.rivals for skill in result.skills))


def rows(result: ImportResult, projects: Sequence[Project]) -> list[dict[str, object]]:
    managed = {
        one.copy.folder: str(project.root)
        for project in projects
        if project.report
        for one in project.entries.values()
    }
    return [_as_json(result, skill, managed) for skill in result.skills]


def _show_skill(registry: Registry, skill: SkillPlan) -> None:
    assert skill.revision is not None
    revisions = words.count(len(skill.changes), "revision")
    if skill.action == "unchanged":
        what = f"already in {registry.name} as {skill.revision.label}"
    elif skill.current:
        what = f"{revisions} after {skill.current.label}"
    else:
        what = f"new, with {revisions}"
    authors = dict.fromkeys(output.person(s.author.person) for s in skill.changes if s.author)
    output.line(
        f"{skill.name}: {what}{f' by {words.some(authors, 4)}' if authors else ''}", bold=True
    )
    for copy, relation in sorted(skill.copies, key=lambda pair: pair[0] is not skill.source):
        label = "from" if copy is skill.source else _RELATIONS[relation]
        output.line(f"  {label:<11}{output.path(copy.folder)}")
    for one in skill.left_out:
        output.line(f"  {'left out':<11}{_describe(one)}")


def _describe(left_out: LeftOut) -> str:
    state = left_out.state
    by = (
        f" by {output.person(state.author.person)}, {_day(state.author.time)}"
        if state.author
        else ""
    )
    what = "the message of commit" if left_out.only_message else "commit"
    return f"{what} {(state.commit or '')[:7]}{by}: {left_out.reason}"


def _show_turned_over(project: Project) -> None:
    skills = project.skills.values()
    locked = words.some(f"{one.newest.name} {one.revision.label}" for one in skills)
    output.line(f"Turned {output.path(project.root)} over: it locks {locked}.", bold=True)
    if older := [one.newest.name for one in skills if one.revision.tree != one.newest.tree]:
        output.line(
            f"  That is an older {words.some(older)}, which `sync` will update unless it is pinned."
        )
    if work_tree.find(project.root) and project.report:
        added = [location.MANIFEST, location.LOCK]
        if project.report.manifest.vendor:
            held = {step.target.path for step in project.report.steps}
            added += sorted(str(path.relative_to(project.root)) for path in held)
        output.line(
            f"  Its owner commits that with `git add -f {shlex.join(added)} && git commit`."
        )


def _places(registry: Registry, skill: SkillPlan, variant: Variant) -> list[str]:
    published = [f"{registry.name}:{skill.name}"] if variant.is_published else []
    return [*published, *(output.path(copy.folder) for copy in variant.copies)]


def _day(time: int) -> str:
    return clock.format_time(time)[:10]


def _as_json(result: ImportResult, skill: SkillPlan, managed: dict[Path, str]) -> dict[str, object]:
    revision = skill.revision or Revision(skill.name, "", None)
    return revision.as_json(result.registry.name) | {
        "action": skill.action,
        "new_revisions": len(skill.changes),
        "copies": [
            {"path": str(copy.folder), "relation": relation, "managed_in": managed.get(copy.folder)}
            for copy, relation in skill.copies
        ],
        "variants": [_variant_json(result.registry, skill, one) for one in skill.rivals],
        "left_out_revisions": [
            {"commit": one.state.commit, "reason": one.reason, "only_message": one.only_message}
            for one in skill.left_out
        ],
        "error": skill.error and str(skill.error),
        **registry_report.review_json(result.review if skill.changes else None),
    }


def _variant_json(registry: Registry, skill: SkillPlan, variant: Variant) -> dict[str, object]:
    author, time = variant.last_change
    return {
        "where": [plan.where(registry, skill.name, holder) for holder in variant.holders],
        "author": author,
        "date": clock.format_time(time),
        "changes": {one.path: one.change for one in variant.changes_from(skill.rivals[0])},
    }
