import click

from skillsync.cli import complete, options, output, workspace_report
from skillsync.daemon import state as daemon
from skillsync.workspace.commands import copy_json, editing
from skillsync.workspace.state import location


@click.command("edit")
@click.argument("name", shell_complete=complete.installed)
@click.option(
    "--target",
    metavar="TARGET",
    shell_complete=complete.targets,
    help="Which copy. [default: the first]",
)
@click.option("--rescued", is_flag=True, help="Start from the last rescued edit.")
@click.option("--discard", is_flag=True, help="Give the edit up. It is rescued first.")
@options.is_global
@options.dry_run
@options.as_json
def command(
    name: str,
    target: str | None,
    rescued: bool,
    discard: bool,
    is_global: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Make one installed copy writable, and print its path.

    Nothing undoes changes there until `publish NAME` or `edit NAME --discard`.
    """
    workspace = location.find(is_global=is_global)
    if rescued and discard:
        raise click.UsageError("Give either --rescued or --discard.")
    if discard:
        report = editing.discard(workspace, name, target, dry_run=dry_run)
        return workspace_report.show(report, dry_run, as_json, "There is no edit to discard")
    manifest, step = editing.begin(workspace, name, target, rescued=rescued, dry_run=dry_run)
    if as_json:
        output.as_json(copy_json.as_json(step, manifest, step.wanted) | {"state": "editing"})
        return 0
    output.line(str(step.path))
    publish = f"skillsync publish {'-g ' if is_global else ''}{step.name}"
    output.aside("Dry run: it is not opened" if dry_run else f"When it works, run `{publish}`")
    if not dry_run and daemon.running() is None:
        output.aside("No daemon is running, so only `skillsync sync` keeps a rescue of this edit")
    return 0
