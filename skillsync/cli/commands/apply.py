import click

from skillsync.cli import complete, options, output
from skillsync.workspace.browse import using
from skillsync.workspace.browse.browse import Scope


@click.command("apply")
@click.argument("reference", metavar="REF", shell_complete=complete.skills)
@click.option(
    "-p", "--param", "pairs", metavar="KEY=VALUE", multiple=True, help="One parameter's value."
)
@options.scope
@options.as_json
def command(reference: str, pairs: tuple[str, ...], scope: Scope, as_json: bool) -> None:
    """Print a skill's text with its parameters filled in."""
    values: dict[str, str] = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or key in values:
            raise click.UsageError(f"Give {key!r} once, as -p {key}=VALUE.")
        values[key] = value
    found, text = using.apply(scope, reference, values)
    if as_json:
        output.as_json(found.registry.as_json(found.revision) | {"text": text})
    else:
        ended = text if text.endswith("\n") else f"{text}\n"
        output.content(ended.encode(errors="surrogateescape"))
