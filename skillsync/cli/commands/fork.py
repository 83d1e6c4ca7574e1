from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from skillsync.cli import complete, options, output, registry_report
from skillsync.registry.publish.types import PublishOptions
from skillsync.skill.diff import FileDiff
from skillsync.workspace.commands.publish_edits import Conflict
from skillsync.workspace.forks import fork_updates, forking
from skillsync.workspace.forks.fork_updates import Update


@click.command("fork")
@click.argument("arguments", metavar="[REF|NAME]...", nargs=-1, shell_complete=complete.skills)
@options.source
@click.option("--as", "name", metavar="NAME", help="The fork's name. [default: upstream's]")
@options.to
@click.option("--folder", metavar="FOLDER", help="Where the fork goes. [default: skills]")
@click.option("--update", is_flag=True, help="Merge upstream's changes into these forks, or all.")
@click.option("--list", "listing", is_flag=True, help="Say how far behind each fork is.")
@options.message
@options.propose
@options.dry_run
@options.as_json
def command(
    arguments: tuple[str, ...],
    source: str | None,
    name: str | None,
    update: bool,
    listing: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Copy a skill into your registry, and merge its later changes.

    REF is the skill to fork, such as oss:tool. The fork gets its licence and a record of where it
    came from, and is then edited and published like any other skill. Upstream is never written to.
    """
    chosen = PublishOptions(**given)
    if update and listing:
        raise click.UsageError("Give either --update or --list.")
    if (update or listing) and (source or name or chosen.folder):
        raise click.UsageError("--from, --as and --folder are for making a fork.")
    if listing:
        if arguments:
            raise click.UsageError("--list takes no name; `skillsync show NAME` tells of one fork.")
        return _list(chosen.to, as_json)
    if update:
        return _update(arguments, chosen, as_json)
    if len(arguments) != 1:
        raise click.UsageError("Name one skill to fork, or pass --update or --list.")
    result, fork = forking.create(arguments[0], source, name, chosen)
    if as_json:
        facts = result.outcomes[0].as_json(result.registry) | {"upstream": fork.as_json()}
        output.as_json([facts | registry_report.review_json(result.review)])
        return 0
    output.aside(f"{fork.fork} is a fork of {fork.origin}")
    return registry_report.show([result], False, chosen.dry_run)


def _list(to: str | None, as_json: bool) -> int:
    registry, forks = forking.listing(to)
    if as_json:
        output.as_json([skill.as_json(registry.name) | one.as_json() for skill, one in forks])
    else:
        rows = [(s.name, s.label, one.brief, one.record and one.record.origin) for s, one in forks]
        output.table(("NAME", "REVISION", "STATE", "FORK OF"), rows, cut=False)
    if not forks:
        output.aside(f"{registry.name} has no forks; --to names another registry")
    problems = [(skill.name, one.problem) for skill, one in forks if one.problem]
    for name, problem in problems:
        output.error(f"{name} could not be checked: {problem.message}", problem.hint)
    return int(bool(problems))


def _update(names: Sequence[str], chosen: PublishOptions, as_json: bool) -> int:
    updates = fork_updates.run(names, chosen, partial(_show_changes, as_json))
    if as_json:
        output.as_json([_as_json(update) for update in updates])
    if not updates:
        output.aside("That registry has no forks; --to names another")
    for update in updates:
        if update.error:
            excerpts = update.error.excerpts if isinstance(update.error, Conflict) else {}
            for path, excerpt in excerpts.items():
                for line in (f"{path}:", *excerpt.splitlines()) if excerpt else ():
                    output.aside(line)
            name = update.found.revision.name
            output.error(f"{name} was not updated: {update.error.message}", update.error.hint)
        elif not as_json:
            _report(update, chosen.dry_run)
    return int(any(update.error for update in updates))


def _show_changes(as_json: bool, heading: str, changes: Sequence[FileDiff]) -> None:
    """Print upstream's diff. Beside JSON it goes to stderr, since a question may follow."""
    output.aside(heading)
    for change in changes:
        if as_json:
            for line in change.patch.removesuffix("\n").split("\n"):
                output.aside(line)
        else:
            output.patch(change.patch)


def _report(update: Update, dry_run: bool) -> None:
    name = update.found.revision.name
    if update.published:
        registry_report.show([update.published], False, dry_run)
    elif update.action == "waiting":
        output.line(f"{name}: an update already waits for review")
        registry_report.show_review(update.review, False)
    else:
        output.line(
            f"{name}: {'left as it is' if update.action == 'declined' else update.standing}"
        )


def _as_json(update: Update) -> dict[str, Any]:
    registry, skill = update.found
    revision = update.published.outcomes[0].revision if update.published else skill
    return (
        revision.as_json(registry.name)
        | update.standing.as_json()
        | registry_report.review_json(update.review)
        | {
            "action": update.action,
            "changes": [change._asdict() for change in update.changes],
            "problem": update.error and update.error.message,
        }
    )
