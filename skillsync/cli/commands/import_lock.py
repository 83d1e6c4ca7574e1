from pathlib import Path

import click

from skillsync.cli import options, output, workspace_report
from skillsync.workspace.commands import skills_lock
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location


@click.command("import")
@click.argument("file", required=False, type=options.FILE)
@options.targets
@options.dry_run
@options.as_json
def command(file: Path | None, targets: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Take over the `skills` tool's skills-lock.json.

    Each skill is locked at the revision that is installed now. Edited copies are rescued.
    """
    chosen = InstallOptions(targets, dry_run=dry_run)
    report = skills_lock.take_over(location.find(), chosen, file)
    code = workspace_report.show(report, dry_run, as_json, "Nothing to import ({skills} as locked)")
    if report.steps and not (code or dry_run):
        output.aside(f"Commit {location.MANIFEST} and {location.LOCK}; {skills_lock.FILE} can go")
    return code
