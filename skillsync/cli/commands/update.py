from typing import Any

import click

from skillsync.cli import complete, options, workspace_report
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location


@click.command("update")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete.installed)
@click.option("--latest", is_flag=True, help="Cross major versions, rewriting the ranges.")
@options.is_global
@options.allow_findings
@options.offline
@options.adopt
@options.dry_run
@options.as_json
def command(
    names: tuple[str, ...], latest: bool, is_global: bool, as_json: bool, **given: Any
) -> int:
    """Move skills to the newest that the manifest allows."""
    chosen = InstallOptions(**given)
    report = operations.update(location.find(is_global=is_global), chosen, names, latest=latest)
    idle = "Nothing newer in the cache" if chosen.offline else "Nothing to update"
    return workspace_report.show(report, chosen.dry_run, as_json, idle + " ({skills})")
