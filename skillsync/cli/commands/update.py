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
    names: tuple[str, ...],
    latest: bool,
    is_global: bool,
    allow_findings: tuple[str, ...],
    offline: bool,
    adopt: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Move skills to the newest that the manifest allows."""
    chosen = InstallOptions(
        offline=offline, adopt=adopt, dry_run=dry_run, allow_findings=allow_findings
    )
    report = operations.update(location.find(is_global=is_global), chosen, names, latest=latest)
    idle = "Nothing newer in the cache" if offline else "Nothing to update"
    return workspace_report.show(report, dry_run, as_json, idle + " ({skills})")
