from typing import Any

import click

from skillsync.cli import complete, options, workspace_report
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location


@click.command("install")
@click.argument("references", metavar="[REF]...", nargs=-1, shell_complete=complete.skills)
@click.option("--all", "everything", is_flag=True, help="Subscribe to every skill of a registry.")
@options.collections
@options.source
@options.targets
@options.is_global
@click.option("--frozen", is_flag=True, help="Install exactly the lock, and fail if it is stale.")
@click.option("--allow-yanked", is_flag=True, help="Install locked revisions even if yanked.")
@click.option(
    "--without",
    metavar="NAME",
    multiple=True,
    help="Pass over NAME where a skill requires it, from now on. Repeatable.",
)
@options.allow_findings
@options.offline
@options.adopt
@options.dry_run
@options.as_json
def command(
    references: tuple[str, ...],
    everything: bool,
    collections: tuple[str, ...],
    source: str | None,
    is_global: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Install skills where agents read them, and lock them.

    REF is [REGISTRY:][FOLDER/]NAME[@WHICH], a URL, a ./path, or FOLDER/* to subscribe to a folder.
    With no REF, the installed copies are made to match the lock.
    """
    chosen = InstallOptions(**given)
    workspace = location.find(is_global=is_global)
    report = operations.install(
        workspace, chosen, references, everything=everything, source=source, collections=collections
    )
    idle = "Nothing to do: {skills} in place"
    return workspace_report.show(report, chosen.dry_run, as_json, idle)
