from pathlib import Path

import click

from skillsync.cli import options, output
from skillsync.hosting import tokens as store


@click.group("token")
def command() -> None:
    """Create, list and revoke the tokens of `skillsync serve`."""


@command.command("create")
@click.argument("email", required=False)
@click.option("--agent", metavar="ID", help="Make it this agent's, with the roles of EMAIL or you.")
@click.option("--name", metavar="NAME", help="The person's name, for their commits.")
@click.option(
    "--expires", "lifetime", metavar="LIFETIME", help="Such as 12h, 30d or 1y. [default: never]"
)
@options.tokens
@options.as_json
def create(tokens: Path | None, as_json: bool, **given: str | None) -> None:
    """Print a new bearer token for a person. It is shown only once."""
    if given["email"] is None and given["agent"] is None:
        raise click.UsageError("Give the person's EMAIL, or --agent ID.")
    token, secret = store.create(tokens or store.default_file(), **given)
    if as_json:
        output.as_json(token.as_json() | {"token": secret})
    else:
        output.line(secret)
        output.aside(f"Created the token {token.id} for {token.author}; it is not shown again")


@command.command("list")
@options.tokens
@options.as_json
def list_tokens(tokens: Path | None, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    found = store.list_all(tokens or store.default_file())
    if as_json:
        output.as_json([token.as_json() for token in found])
    elif found:
        rows = []
        for one in found:
            expires = "expired" if one.expired else one.expires or "never"
            label = "(browser session)" if one.session else one.label
            rows.append((one.id, one.author, one.agent, label, one.created, expires))
        output.table(("ID", "PERSON", "AGENT", "LABEL", "CREATED", "EXPIRES"), rows)
    else:
        output.aside("There are no tokens; `skillsync token create EMAIL` makes one")


@command.command("revoke")
@click.argument("which", metavar="ID|EMAIL")
@options.tokens
@options.as_json
def revoke(which: str, tokens: Path | None, as_json: bool) -> None:
    """Revoke one token, or all of a person's. Servers notice at once."""
    revoked = store.revoke(tokens or store.default_file(), which)
    if as_json:
        output.as_json([token.as_json() for token in revoked])
        return
    for token in revoked:
        output.line(f"Revoked the token {token.id} of {token.author}")
