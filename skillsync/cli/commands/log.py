from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from skillsync.cli import complete, options, output
from skillsync.support import clock, words
from skillsync.workspace.browse import browse, revision_log
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.browse.revision_log import LogEntry

if TYPE_CHECKING:
    from skillsync.registry.roles.role_history import RoleChange

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


@click.command("log")
@click.argument("name", required=False, shell_complete=complete.skills)
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@click.option(
    "--author",
    "by",
    metavar="PATTERN",
    multiple=True,
    help="Only by an author or co-author whose name or email has this in it.",
)
@click.option("--roles", is_flag=True, help="Show who granted or revoked what, instead.")
@options.scope
@options.as_json
def command(
    name: str | None,
    limit: int | None,
    by: tuple[str, ...],
    roles: bool,
    scope: Scope,
    as_json: bool,
) -> None:
    """Show who changed what, newest first.

    For one skill, or with no NAME for all of them.
    """
    whose = f" by {' or '.join(by)}" if by else ""
    if roles:
        from skillsync.workspace.browse import role_log  # it loads pygit2

        changes = role_log.log(scope, name, limit, by)
        if as_json:
            output.as_json([change.as_json() for change in changes])
        elif changes:
            _show_roles(changes)
        else:
            output.aside(f"No role has been changed{whose}")
        return
    entries = revision_log.log(scope, name, limit, by)
    if as_json:
        browse.rated([entry.found for entry in entries], ask=True)
        output.as_json([entry.as_json() for entry in entries])
    elif entries:
        _show_revisions(entries)
    elif name:
        output.aside(f"No revision of {name} was published{whose}")
    else:
        output.aside(f"Nothing has been published{whose or ' yet'}")


def _show_roles(changes: list["RoleChange"]) -> None:
    for position, change in enumerate(changes):
        if position:
            output.line()
        click.secho(
            output.safe(f"{change.registry.name} {change.commit.id[:7]}"), bold=True, nl=False
        )
        byline = f"  {', '.join(change.authors)}  {clock.format_time(change.commit.time)}"
        output.line("\n    ".join([byline, *change.message.splitlines(), *_differences(change)]))


def _differences(change: "RoleChange") -> Iterator[str]:
    if change.merged_by:
        yield f"Merged by {change.merged_by}"
    if change.problem:
        yield f"What this changed is unknown: {change.problem}"
    if change.compared_with:
        yield f"Compared with {change.compared_with[:7]}, since the file was damaged in between:"
    yield from (f"- {entry.who} lost {entry}" for entry in change.removed)
    yield from (f"+ {entry.who} got {entry}" for entry in change.added)
    if change.opens:
        yield "No grant was left, which opened the registry to whoever can push"


def _show_revisions(entries: list[LogEntry]) -> None:
    for position, ((registry, revision), files, stage, pusher) in enumerate(entries):
        label = revision.label if revision.tree else "unpublished"
        title = " ".join(filter(None, (revision.name, label, revision.version)))
        byline = "  ".join(filter(None, (", ".join(revision.authors), revision.date)))
        if position:
            output.line()
        click.secho(output.safe(title), bold=True, nl=False)
        body = revision.message.splitlines()
        if pusher:
            body.insert(0, f"Pushed by {pusher}")
        if stage.reason:
            body.insert(0, f"It {stage.reason}")
        if yank := registry.yank_of(revision):
            body.insert(0, f"Yanked: {' '.join(yank.reason.split())}")
        if files and revision.tree:
            body.append(words.some((f"{_SIGNS[how]}{path}" for path, how in files.items()), 12))
        output.line("\n    ".join([f"  {byline}", *body]))
