import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry.publish import retract
from skillsync.registry.write.change import Mode
from skillsync.skill import reference


@click.command("unpublish")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete.skills)
@click.option("--force", is_flag=True, help="Even if other skills require it.")
@options.message
@options.mode
@options.as_json
def command(
    names: tuple[str, ...], force: bool, message: str | None, mode: Mode, as_json: bool
) -> int:
    """Remove skills from a registry. Their history stays.

    Locks that name them still install, and `revert` brings one back.
    """
    references = [reference.parse(name) for name in names]
    result = retract.unpublish(references, message, mode, force=force)
    return registry_report.show([result], as_json, mode.dry_run)
