import click

from skillsync.cli import complete, options, workspace_report
from skillsync.workspace.commands import switching
from skillsync.workspace.state import location


@click.command("disable")
@click.argument(
    "names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete.installed
)
@options.is_global
@options.dry_run
@options.as_json
def command(names: tuple[str, ...], is_global: bool, dry_run: bool, as_json: bool) -> int:
    """Switch skills off, for you on this machine.

    Their copies leave the targets until you enable them. The manifest and the lock stay as they
    are, and files that a skill saved come back with it.
    """
    report = switching.disable(location.find(is_global=is_global), names, dry_run=dry_run)
    return workspace_report.show(report, dry_run, as_json, "Disabled, with no copy to remove")
