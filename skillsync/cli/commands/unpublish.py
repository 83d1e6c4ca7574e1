import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry.publish import retract
from skillsync.registry.write.writer import Mode
from skillsync.skill import reference


@click.command("unpublish")
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete.skills)
@click.option("--force", is_flag=True, help="Even if other skills require it.")
@options.message
@options.propose
@options.dry_run
@options.as_json
def command(
    names: tuple[str, ...],
    force: bool,
    message: str | None,
    propose: bool | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Remove skills from a registry. Their history stays.

    Locks that name them still install, and `revert` brings one back.
    """
    result = retract.unpublish(
        [reference.parse(name) for name in names], message, Mode(dry_run, propose), force=force
    )
    return registry_report.show(result, as_json, dry_run)
