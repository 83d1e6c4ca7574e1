from pathlib import Path

import click

from skillsync.cli import complete, options, registry_report
from skillsync.registry import publish
from skillsync.workspace import browse


@click.command("publish")
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=click.Path(path_type=Path))
@options.message
@click.option("--folder", metavar="FOLDER", help="Where a new skill goes. [default: skills]")
@click.option(
    "--to", metavar="REGISTRY", shell_complete=complete.registries, help="A registry's name or URL."
)
@click.option("--base", metavar="rN", help="The revision that your changes started from.")
@click.option("--replace", is_flag=True, help="Replace whatever was published meanwhile.")
@click.option("--request-id", metavar="ID", help="Make a retry replay the first result.")
@options.dry_run
@options.as_json
def command(
    folders: tuple[Path, ...],
    message: str | None,
    folder: str | None,
    to: str | None,
    base: str | None,
    replace: bool,
    request_id: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Publish a skill, or a folder of skills, in one commit.

    DIR is the current folder unless given. With no registry set up, a personal one is made on
    this machine.
    """
    chosen = publish.Options(message, folder, to, base, replace, request_id, dry_run)
    pool = browse.pool(stale_ok=False) if to else None
    return registry_report.show(
        publish.publish(folders or [Path()], chosen, pool), as_json, dry_run
    )
