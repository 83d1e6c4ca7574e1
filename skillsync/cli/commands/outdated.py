from functools import partial

import click

from skillsync.cli import options, output, recursive
from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.workspace.commands import outdated
from skillsync.workspace.state import manifest
from skillsync.workspace.state.location import Workspace


@click.command("outdated")
@options.is_global
@options.recursive
@options.as_json
def command(is_global: bool, is_recursive: bool, as_json: bool) -> int:
    """Ask the registries which skills have newer revisions.

    Exits 1 only when a registry could not be asked.
    """
    work = partial(_show, as_json=as_json)
    return recursive.run(work, is_recursive=is_recursive, is_global=is_global, as_json=as_json)


def _show(workspace: Workspace, print_rows: recursive.PrintRows, *, as_json: bool) -> int:
    rows = outdated.outdated(workspace)
    wanted = manifest.load(workspace.manifest)
    if as_json:
        print_rows([row.as_json(wanted) for row in rows])
    elif rows:
        header = ("SKILL", "STATUS", "LOCKED", "ALLOWED", "LATEST", "AUTHOR", "MESSAGE")
        output.table(header, [_cells(row) for row in rows])
    else:
        output.line("Every skill is up to date")
    for row in rows if not as_json else ():
        if row.advisory.deprecation:
            output.line(f"{row.name} is {row.advisory.deprecation}")
    unknown = dict.fromkeys(row.error for row in rows if row.verdict == "unknown")
    for error in filter(None, unknown):
        output.error(error.message, error.hint)
    behind = [row for row in rows if row.is_behind_latest and row.latest and row.latest.version]
    ranged = {name for name, entry in wanted.skills.items() if entry.which}
    for row in behind:
        if row.bound:
            output.aside(f"`skillsync why {row.name}` shows which skills hold it back")
    if free := [row.name for row in behind if row.name in ranged and not row.bound]:
        output.aside(f"`skillsync update --latest {' '.join(free)}` takes the latest")
    return int(bool(unknown))


def _cells(row: outdated.OutdatedSkill) -> tuple[object, ...]:
    latest = row.latest
    allowed = row.wanted if row.is_behind_latest and row.wanted != row.locked else None
    labels = _label(row.locked), _label(allowed) if row.wanted else "none", _label(latest)
    author = latest and output.person(latest.author)
    return row.name, row.verdict, *labels, author, latest and latest.message.partition("\n")[0]


def _label(one: Pin | Revision | None) -> str | None:
    return one and f"{one.label} {one.version or ''}"
