from typing import Any

import click

from skillsync.cli import complete, options, output, recursive, workspace_report
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location, targets
from skillsync.workspace.state.location import Workspace


@click.command("install")
@click.argument("references", metavar="[REF]...", nargs=-1, shell_complete=complete.skills)
@click.option("--all", "everything", is_flag=True, help="Subscribe to every skill of a registry.")
@options.collections
@options.source
@options.targets
@options.is_global
@click.option("--here", is_flag=True, help="Start a workspace in this folder, not further up.")
@options.recursive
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
    here: bool,
    is_recursive: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Install skills where agents read them, and lock them.

    REF is [REGISTRY:][FOLDER/]NAME[@WHICH], a URL, a ./path, or FOLDER/* to subscribe to a folder.
    With no REF, the installed copies are made to match the lock. With only --from, you pick from
    a list; without a terminal, every skill is installed.
    """
    chosen = InstallOptions(**given)
    is_named = bool(references or everything or collections)

    def install(workspace: Workspace, print_rows: recursive.PrintRows) -> int:
        report = operations.install(
            workspace,
            chosen,
            references,
            everything=everything,
            source=source,
            collections=collections,
        )
        idle = "Nothing to do: {skills} in place"
        return workspace_report.show(report, chosen.dry_run, as_json, idle, print_rows)

    if here and (is_global or is_recursive):
        raise click.UsageError("--here names one project, so it cannot go with -g or --recursive.")
    if is_recursive and source and not is_named:
        raise click.UsageError("With --recursive, name the skills to install, or pass --all.")
    if is_recursive and any(one.lower() not in targets.NAMES for one in chosen.targets):
        raise click.UsageError(
            "With --recursive, --target takes the name of an agent, such as claude."
        )
    if not here:
        return recursive.run(
            install, is_recursive=is_recursive, is_global=is_global, as_json=as_json
        )
    workspace = location.here()
    if not (is_named or source or workspace.manifest.exists()):
        raise click.UsageError("To start a workspace here, name its first skills, or pass --all.")
    return install(workspace, output.as_json)
