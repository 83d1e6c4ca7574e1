import click

from skillsync.cli import complete, options, output
from skillsync.skill import diff
from skillsync.workspace import browse

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff")
@click.argument("first", metavar="REF", shell_complete=complete.skills)
@click.argument("second", metavar="[REF|DIR]", required=False, shell_complete=complete.skills)
@options.source
@options.offline
@options.as_json
def command(
    first: str, second: str | None, source: str | None, offline: bool, as_json: bool
) -> None:
    """Compare a revision with another, or with a folder.

    With one REF, shows what that revision changed. With one ./DIR, shows what publishing it would.
    """
    (old_label, old), (new_label, new) = browse.sides(browse.Scope(source, offline), first, second)
    changes = diff.compare(old, new)
    if as_json:
        output.as_json([change._asdict() for change in changes])
        return
    output.aside(f"{old_label} -> {new_label}{'' if changes else ': no differences'}")
    for change in changes:
        for line in change.patch.removesuffix("\n").split("\n"):
            output.line(line, fg=_COLOURS.get(line[:1]), bold=line.startswith("diff "))
