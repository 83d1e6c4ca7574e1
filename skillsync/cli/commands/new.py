import shlex
from pathlib import Path

import click

from skillsync.cli import options, output
from skillsync.skill import scaffold


@click.command("new")
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What the skill does and when to use it.")
@options.as_json
def command(name: str, description: str | None, as_json: bool) -> None:
    """Start a skill in a new folder.

    The folder is made here, or under a path given with the name: skills/code-review.
    """
    folder = scaffold.create(name, Path(), description)
    if as_json:
        output.as_json({"name": folder.name, "path": str(folder.absolute())})
        return
    output.line(f"Created {folder}/SKILL.md, and a starter eval in {folder}/evals")
    typed = shlex.quote(str(folder))
    output.aside(f"Write them, then run `skillsync eval {typed}` and `skillsync publish {typed}`")
