import click

from skillsync.cli import complete, options, output
from skillsync.support import words
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


@click.command("log")
@click.argument("name", required=False, shell_complete=complete.skills)
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@options.scope
@options.as_json
def command(name: str | None, limit: int | None, scope: Scope, as_json: bool) -> None:
    """Show who changed what, newest first.

    For one skill, or with no NAME for all of them.
    """
    entries = browse.log(scope, name, limit)
    if as_json:
        browse.rated([entry.found for entry in entries], ask=True)
        output.as_json([entry.as_json() for entry in entries])
        return
    if not entries:
        output.aside("Nothing has been published yet")
    for position, ((registry, revision), files) in enumerate(entries):
        label = revision.label if revision.tree else "unpublished"
        title = " ".join(filter(None, (revision.name, label, revision.version)))
        byline = "  ".join(filter(None, (", ".join(revision.authors), revision.date)))
        if position:
            output.line()
        click.secho(output.safe(title), bold=True, nl=False)
        body = revision.message.splitlines()
        if yank := registry.yank_of(revision):
            body.insert(0, f"Yanked: {' '.join(yank.reason.split())}")
        if files and revision.tree:
            body.append(words.some((f"{_SIGNS[how]}{path}" for path, how in files.items()), 12))
        output.line("\n    ".join([f"  {byline}", *body]))
