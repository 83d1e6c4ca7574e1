from pathlib import Path

import click

from skillsync.cli import complete, options, output
from skillsync.support import words
from skillsync.workspace.disk import rescue, restore
from skillsync.workspace.state import location


@click.group("rescue")
def command() -> None:
    """List and restore edits that were saved before being undone."""


@command.command("list")
@options.as_json
def list_rescues(as_json: bool) -> None:
    """List rescues from every workspace, newest first."""
    rescues = rescue.every()
    if as_json:
        output.as_json([one.as_json() for one in rescues])
    elif rescues:
        output.table(
            ("ID", "DATE", "FROM", "FILES"),
            [(r.id, r.date, output.path(r.origin), words.some(r.changed, 3)) for r in rescues],
        )
    else:
        output.line("Nothing has been rescued")


@command.command("restore")
@click.argument("wanted", metavar="ID|NAME", shell_complete=complete.rescues)
@click.option("--to", metavar="DIR", type=options.PATH, help="Restore into a new folder instead.")
@options.dry_run
@options.as_json
def restore_rescue(wanted: str, to: Path | None, dry_run: bool, as_json: bool) -> None:
    """Put a rescued folder back where it was, writable.

    NAME stands for that skill's newest rescue. The rescue itself is kept.
    """
    saved = rescue.find(wanted, location.find().root)
    folder = restore.restore(saved, to, dry_run=dry_run)
    if as_json:
        output.as_json(saved.as_json() | {"restored_to": str(folder.absolute())})
        return
    shown = output.path(folder)
    output.line(f"{'Would restore' if dry_run else 'Restored'} {saved.id} to {shown}")
    if to is None and not dry_run:
        output.aside(
            f"The next install or sync undoes it, unless you run `skillsync edit {saved.name}`"
        )
