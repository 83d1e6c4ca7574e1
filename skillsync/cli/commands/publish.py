from typing import Any

import click

from skillsync.cli import options, output, registry_report
from skillsync.registry.publish.types import PublishOptions
from skillsync.workspace.commands import publishing
from skillsync.workspace.commands.publish_edits import Conflict


@click.command("publish")
@click.argument("arguments", metavar="[DIR|NAME]...", nargs=-1, type=click.Path())
@options.message
@click.option("--changed", is_flag=True, help="Publish every edited copy in the workspace.")
@click.option("--folder", metavar="FOLDER", help="Where a new skill goes. [default: skills]")
@options.to
@click.option("--base", metavar="rN", help="The revision that your changes started from.")
@click.option("--replace", is_flag=True, help="Replace whatever was published meanwhile.")
@click.option(
    "--include",
    metavar="PATH",
    multiple=True,
    help="Publish a file that is ignored, or new in an installed copy. Repeatable.",
)
@click.option("--exclude", metavar="PATH", multiple=True, help="Leave a file out. Repeatable.")
@click.option(
    "--bump",
    type=click.Choice(["major", "minor", "patch"]),
    help="Raise the version label, in the folder too.",
)
@click.option("--request-id", metavar="ID", help="Make a retry replay the first result.")
@options.propose
@options.is_global
@options.dry_run
@options.as_json
def command(
    arguments: tuple[str, ...], changed: bool, is_global: bool, as_json: bool, **given: Any
) -> int:
    """Publish a skill, a folder of skills, or an edited copy.

    DIR is the current folder unless given. NAME is an installed skill, whose edit is merged with
    anything published meanwhile. With no registry set up, a personal one is made on this machine.
    """
    chosen = PublishOptions(**given)
    results, errors = publishing.run(arguments, chosen, changed=changed, is_global=is_global)
    code = registry_report.show(results, as_json, chosen.dry_run)
    if changed and not (results or errors):
        output.aside("No copy is edited")
    for error in errors:
        excerpts = error.excerpts if isinstance(error, Conflict) else {}
        for path, excerpt in excerpts.items():
            if excerpt:
                for line in (f"{path}:", *excerpt.splitlines()):
                    output.aside(line)
        output.error(error.message, error.hint)
    return int(bool(code or errors))
