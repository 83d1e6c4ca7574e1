import click

from skillsync.cli import complete, options, workspace_report
from skillsync.workspace.commands import switching
from skillsync.workspace.state import location


@click.command("enable")
@click.argument(
    "names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete.installed
)
@options.is_global
@options.dry_run
@options.as_json
def command(names: tuple[str, ...], is_global: bool, dry_run: bool, as_json: bool) -> int:
    """Switch disabled skills on again."""
    report = switching.enable(location.find(is_global=is_global), names, dry_run=dry_run)
    return workspace_report.show(report, dry_run, as_json, "Enabled, with no copy to add")
