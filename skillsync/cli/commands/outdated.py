import click

from skillsync.cli import options, output
from skillsync.workspace import manifest, outdated, place


@click.command("outdated")
@options.is_global
@options.as_json
def command(is_global: bool, as_json: bool) -> int:
    """Ask the registries which skills have newer revisions.

    Exits 1 only when a registry could not be asked.
    """
    workspace = place.find(is_global=is_global)
    rows = outdated.outdated(workspace)
    if as_json:
        wanted = manifest.load(workspace.manifest)
        output.as_json([row.as_json(wanted) for row in rows])
    elif rows:
        output.table(
            ("SKILL", "STATUS", "LOCKED", "LATEST", "AUTHOR", "MESSAGE"),
            [
                (
                    *(row.name, row.verdict, row.locked and row.locked.label),
                    row.latest and row.latest.label,
                    row.latest and output.person(row.latest.author),
                    row.latest and row.latest.message.partition("\n")[0],
                )
                for row in rows
            ],
        )
    else:
        output.line("Every skill is up to date")
    unknown = dict.fromkeys(row.error for row in rows if row.verdict == "unknown")
    for error in filter(None, unknown):
        output.error(error.message, error.hint)
    return int(bool(unknown))
