from typing import Any

import click

from skillsync.cli import complete, options, recursive, workspace_report
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state.location import Workspace


@click.command("update")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete.installed)
@click.option("--latest", is_flag=True, help="Cross major versions, rewriting the ranges.")
@options.is_global
@options.recursive
@options.allow_findings
@options.offline
@options.adopt
@options.dry_run
@options.as_json
def command(
    names: tuple[str, ...],
    latest: bool,
    is_global: bool,
    is_recursive: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Move skills to the newest that the manifest allows.

    With --recursive, each NAME is updated in the workspaces that have it.
    """
    chosen = InstallOptions(**given)
    idle = ("Nothing newer in the cache" if chosen.offline else "Nothing to update") + " ({skills})"

    def update(workspace: Workspace, print_rows: recursive.PrintRows) -> int:
        report = operations.update(workspace, chosen, names_in.get(workspace, names), latest=latest)
        return workspace_report.show(report, chosen.dry_run, as_json, idle, print_rows)

    names_in: dict[Workspace, list[str]] = {}
    if is_recursive and names:
        names_in = operations.share_out(names, recursive.workspaces(is_global=is_global))
        return recursive.run_in_each(update, list(names_in), as_json=as_json)
    return recursive.run(update, is_recursive=is_recursive, is_global=is_global, as_json=as_json)
