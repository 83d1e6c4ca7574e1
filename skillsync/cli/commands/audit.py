import click

from skillsync.cli import complete, options, output
from skillsync.support import words
from skillsync.workspace.browse import audit
from skillsync.workspace.browse.browse import Scope


@click.command("audit")
@click.argument("arguments", metavar="[REF|DIR]...", nargs=-1, shell_complete=complete.skills)
@options.scope
@options.as_json
def command(arguments: tuple[str, ...], scope: Scope, as_json: bool) -> int:
    """Look for credentials and hidden text.

    With no argument, checks every skill in your registries. A secret itself is never shown.
    """
    result = audit.audit(scope, arguments)
    open_findings = sum(row.allowed is None for row in result.rows)
    if as_json:
        output.as_json([row.as_json() for row in result.rows])
    else:
        for row in result.rows:
            allowed = f", allowed: {row.allowed}" if row.allowed else ""
            output.line(f"{row.path or '.'}/{row.finding}{allowed}")
        checked = words.count(len(result.checked), "skill")
        output.line(f"Checked {checked}: {words.count(open_findings, 'finding')}")
    for error in result.unchecked:
        output.error(f"not checked: {error.message}", error.hint)
    return int(bool(open_findings or result.unchecked))
