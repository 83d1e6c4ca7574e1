import click

from skillsync.cli import options, output, workspace_report
from skillsync.workspace.commands import sync
from skillsync.workspace.state import location


@click.command("sync")
@click.option(
    "--all", "everything", is_flag=True, help="Every workspace that you have installed in."
)
@options.is_global
@options.dry_run
@options.as_json
def command(everything: bool, is_global: bool, dry_run: bool, as_json: bool) -> int:
    """Repair copies and move them to the newest, once.

    This is one pass of the daemon. The manifest and the lock are never written.
    """
    chosen = sync.every_workspace() if everything else [location.find(is_global=is_global)]
    outcome = sync.run(chosen, dry_run=dry_run)
    reports = outcome.reports.values()
    failed = bool(outcome.errors) or any(report.failed for report in reports)
    if as_json:
        output.as_json([row for report in reports for row in workspace_report.rows(report)])
    elif not (failed or any(step.changes_disk for report in reports for step in report.steps)):
        output.line("Nothing to do")
    for workspace, report in outcome.reports.items():
        if everything and (report.yanked or report.held or report.problems):
            output.aside(f"In {workspace.root}:")
        if not as_json:
            workspace_report.show_changes(report, dry_run)
        for reason in report.yanked.values():
            output.warning(reason)
        workspace_report.show_asides(report, dry_run)
    for error in outcome.errors:
        output.error(error.message, error.hint)
    return int(failed)
