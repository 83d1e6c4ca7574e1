import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry.publish import retract
from skillsync.registry.write.change import Mode
from skillsync.skill import reference


@click.command("revert")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@options.message
@options.mode
@options.as_json
def command(wanted: str, message: str | None, mode: Mode, as_json: bool) -> int:
    """Publish an earlier revision's content as a new revision."""
    result = retract.revert(reference.parse(wanted), message, mode)
    return registry_report.show([result], as_json, mode.dry_run)
