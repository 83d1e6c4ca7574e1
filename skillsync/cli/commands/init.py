from pathlib import Path

import click

from skillsync.agent import importing
from skillsync.cli import options, output, registry_report
from skillsync.registry.admin import manage
from skillsync.registry.publish import drafts, publish
from skillsync.registry.publish.types import PublishOptions
from skillsync.support import words


@click.command("init")
@click.argument("path", type=options.PATH)
@click.option(
    "--from", "folder", metavar="DIR", type=options.PATH, help="Skills and agents to start with."
)
@click.option("--name", metavar="NAME", help="What to call it. [default: the folder's name]")
@options.dry_run
@options.as_json
def command(path: Path, folder: Path | None, name: str | None, dry_run: bool, as_json: bool) -> int:
    """Make a registry, a bare Git repository, and add it."""
    found = drafts.candidates([folder]) if folder else []
    agents = importing.read(folder) if folder else {}
    entry = manage.init(path, name, dry_run=dry_run)
    result = None
    if folder and not dry_run:
        result = publish.publish([folder], PublishOptions(to=entry.name))
        agents = importing.commit(entry.name, agents)
    skills = [outcome.as_json(result.registry) for outcome in result.outcomes] if result else []
    verb = "Would set up" if dry_run else "Set up"
    sentence = f"{verb} the registry {entry.name} at {entry.source}"
    if folder:
        sentence += f" with {words.count(len(found if dry_run else skills), 'skill')}"
    if agents:
        sentence += f" and {words.count(len(agents), 'agent')}"
    output.result(as_json, entry.as_json() | {"skills": skills, "agents": list(agents)}, sentence)
    return registry_report.show_skipped(result) if result else 0
