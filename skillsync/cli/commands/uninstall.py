import click

from skillsync.cli import complete, options, workspace_report
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location


@click.command("uninstall")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete.installed)
@click.option("--all", "everything", is_flag=True, help="Remove every skill and subscription.")
@options.collections
@options.is_global
@options.dry_run
@options.as_json
def command(
    names: tuple[str, ...],
    everything: bool,
    collections: tuple[str, ...],
    is_global: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Remove skills from the targets, the manifest and the lock.

    FOLDER/* or --collection ends a subscription. Edits, and files that a skill saved, are
    rescued first.
    """
    if bool(names or collections) == everything:
        raise click.UsageError("Give either the names of skills or --all.")
    chosen = InstallOptions(dry_run=dry_run)
    workspace = location.find(is_global=is_global)
    report = operations.uninstall(
        workspace, chosen, names, everything=everything, collections=collections
    )
    return workspace_report.show(report, dry_run, as_json, "No installed copy to remove")
