import click

from skillsync.cli import options, output
from skillsync.registry.admin import cache_cleaning
from skillsync.support import words
from skillsync.workspace.commands import fetching


@click.group("cache")
def command() -> None:
    """Free the space taken by registries that you no longer use."""


@command.command("clean")
@options.dry_run
@options.as_json
def clean(dry_run: bool, as_json: bool) -> None:
    """Delete each cache that none of your registries or workspaces uses."""
    entries = cache_cleaning.clean(fetching.sources_in_use(), dry_run=dry_run)
    if as_json:
        output.as_json([entry._asdict() | {"path": str(entry.path)} for entry in entries])
        return
    removed = [entry.size for entry in entries if entry.removed]
    output.line(
        f"{'Would remove' if dry_run else 'Removed'} {words.count(len(removed), 'cache')} "
        f"({sum(removed) / 1e6:,.1f} MB); {len(entries) - len(removed)} in use"
    )
