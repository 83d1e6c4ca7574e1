import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry.publish import retract
from skillsync.registry.write.writer import Mode
from skillsync.skill import reference


@click.command("revert")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@options.message
@options.propose
@options.dry_run
@options.as_json
def command(
    wanted: str, message: str | None, propose: bool | None, dry_run: bool, as_json: bool
) -> int:
    """Publish an earlier revision's content as a new revision."""
    result = retract.revert(reference.parse(wanted), message, Mode(dry_run, propose))
    return registry_report.show(result, as_json, dry_run)
