import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry import retract
from skillsync.skill import reference


@click.command("revert")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@options.message
@options.dry_run
@options.as_json
def command(wanted: str, message: str | None, dry_run: bool, as_json: bool) -> int:
    """Publish an earlier revision's content as a new revision."""
    result = retract.revert(reference.parse(wanted), message, dry_run=dry_run)
    return registry_report.show(result, as_json, dry_run)
