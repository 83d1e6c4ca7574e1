from typing import Any

import click

from skillsync.cli import complete, options, output
from skillsync.skill import diff
from skillsync.skill.checks import findings, risks
from skillsync.workspace.browse import browse
from skillsync.workspace.commands import comparing


@click.command("diff")
@click.argument("first", metavar="REF", shell_complete=complete.skills)
@click.argument("second", metavar="[REF|DIR]", required=False, shell_complete=complete.skills)
@options.source
@options.is_global
@options.offline
@options.as_json
def command(first: str, second: str | None, is_global: bool, as_json: bool, **scope: Any) -> None:
    """Compare a revision with another, or with a folder.

    With the NAME of an installed skill, shows your edit of it, or else all that has changed since
    it was installed. With one other REF, shows what that revision changed. With one ./DIR, shows
    what publishing it would.
    """
    sides = comparing.sides(browse.Scope(**scope), first, second, is_global=is_global)
    (old_label, old), (new_label, new) = sides
    changes = diff.compare(old, new)
    if remark := risks.describe(old, new):
        output.warning(f"{new_label} {remark}")
    for finding in findings.scan({one.path: new[one.path] for one in changes if one.path in new}):
        output.warning(f"in {new_label}, {finding}")  # a patch does not show what is invisible
    if as_json:
        scripts = risks.changed_scripts(old, new)
        output.as_json([one._asdict() | {"script": one.path in scripts} for one in changes])
        return
    output.aside(f"{old_label} -> {new_label}{'' if changes else ': no differences'}")
    for change in changes:
        output.patch(change.patch)
