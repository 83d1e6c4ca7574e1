from functools import partial

import click

from skillsync.cli import complete, edit_report, options
from skillsync.registry.admin import role_edits
from skillsync.registry.rollouts import edits
from skillsync.registry.write.change import Mode
from skillsync.skill import reference


@click.command("deprecate")
@click.argument("name", shell_complete=complete.skills)
@click.option("--reason", metavar="TEXT", help="Why, for everyone who has it or finds it.")
@click.option(
    "--successor", metavar="NAME", shell_complete=complete.skills, help="The skill to use instead."
)
@click.option("--undo", is_flag=True, help="Take the mark away.")
@options.registry
@options.mode
@options.as_json
def command(
    name: str,
    reason: str | None,
    successor: str | None,
    undo: bool,
    registry: str | None,
    mode: Mode,
    as_json: bool,
) -> None:
    """Mark a skill as retired, and name its successor.

    Whoever has it keeps it, and it still installs by name. Search ranks it last.
    """
    reason = (reason or "").strip() or None
    if undo == bool(reason) or (undo and successor):
        raise click.UsageError("Give either --reason TEXT, with any --successor, or --undo.")
    wanted, heir = reference.parse(name), reference.parse(successor) if successor else None
    edit = partial(edits.deprecate, reference=wanted, reason=reason, successor=heir)
    result = role_edits.apply(wanted.registry or registry, edit, mode)
    edit_report.report(result, mode.dry_run, as_json)
