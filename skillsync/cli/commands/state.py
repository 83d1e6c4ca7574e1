import json

import click

from skillsync.cli import complete, options, output
from skillsync.runtime import states
from skillsync.support import words
from skillsync.workspace.browse.browse import Scope


@click.group("state")
def command() -> None:
    """Show and clear what stateful skills remember."""


@command.command("show")
@click.argument("name", required=False, shell_complete=complete.skills)
@click.option("--key", metavar="KEY", help="Only this key's state.")
@options.source
@options.as_json
def show(name: str | None, key: str | None, source: str | None, as_json: bool) -> None:
    """Show stored state, and the version that wrote it."""
    found = states.show(Scope(source), name, key)
    if as_json:
        output.as_json(found)
    elif found:
        columns = ["name", "registry", "origin", "key", "version", "updated"]
        skills = {(one["name"], one["registry"], one["origin"]) for one in found}
        if len(skills) == len({skill[:2] for skill in skills}):  # it only tells namesakes apart
            columns.remove("origin")
        rows = [
            (*(one[column] for column in columns), json.dumps(one["state"], ensure_ascii=False))
            for one in found
        ]
        output.table((*map(str.upper, columns), "STATE"), rows, cut=len(rows) > 1)
    else:
        output.line(_nothing(name, key))


@command.command("clear")
@click.argument("name", shell_complete=complete.skills)
@click.option("--key", metavar="KEY", help="Clear this key's state.")
@click.option("--all", "every", is_flag=True, help="Clear the state of every key.")
@options.source
@options.dry_run
@options.as_json
def clear(
    name: str, key: str | None, every: bool, source: str | None, dry_run: bool, as_json: bool
) -> None:
    """Delete a skill's state, for good."""
    if every == (key is not None):
        raise click.UsageError("Give either --key KEY or --all.")
    cleared = states.clear(Scope(source), name, key, dry_run=dry_run)
    verb = "Would clear" if dry_run else "Cleared"
    sentence = f"{verb} the state of {name} for {words.count(len(cleared), 'key')}"
    output.result(as_json, cleared, sentence if cleared else _nothing(name, key))


def _nothing(name: str | None, key: str | None) -> str:
    whose = f" for the key {key}" if key else ""
    return f"{name} has no state{whose}" if name else f"No skill has state{whose}"
