import click

from skillsync.cli import complete, options, output
from skillsync.cli.commands import registry_marketplace
from skillsync.registry.admin import manage
from skillsync.registry.admin.manage import RegistryInfo

_name = click.argument("name", shell_complete=complete.registries)


@click.group("registry")
def command() -> None:
    """Add, list, trust and move registries."""


command.add_command(registry_marketplace.command)


@command.command("add")
@click.argument("name", required=False)
@click.argument("source", required=False)
@click.option("--suggested", is_flag=True, help="Add a few well-known public registries instead.")
@click.option("--public", is_flag=True, help="Do not trust it: strangers publish there.")
@click.option("--offline", is_flag=True, help="Add it without checking that it can be read.")
@options.token
@options.dry_run
@options.as_json
def add(
    name: str | None,
    source: str | None,
    suggested: bool,
    public: bool,
    offline: bool,
    token: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add a Git URL, owner/repo, folder or team server.

    The first is the default.
    """
    if suggested and name is None:
        _add_suggested(offline, dry_run, as_json)
        return
    if suggested or name is None or source is None:
        raise click.UsageError("Give either NAME and SOURCE, or --suggested.")
    entry = manage.add(name, source, public=public, offline=offline, dry_run=dry_run, token=token)
    _show(entry, f"Added {entry.name}: {entry.source.as_reached}", dry_run, as_json)


@command.command("list")
@options.as_json
def list_registries(as_json: bool) -> None:
    """List your registries."""
    entries = manage.entries()
    if as_json:
        output.as_json([entry.as_json() for entry in entries])
    elif entries:
        rows = [(entry.name, entry.source.as_reached, _notes(entry)) for entry in entries]
        output.table(("NAME", "SOURCE", "NOTES"), rows)
    else:
        output.aside("No registry is set up; add one with `skillsync registry add NAME URL`")


@command.command("remove")
@_name
@options.dry_run
@options.as_json
def remove(name: str, dry_run: bool, as_json: bool) -> None:
    """Forget a registry. The repository is not touched."""
    entry = manage.remove(name, dry_run=dry_run)
    _show(entry, f"Removed {name}; {entry.source} itself is untouched", dry_run, as_json)


@command.command("default")
@_name
@options.dry_run
@options.as_json
def default(name: str, dry_run: bool, as_json: bool) -> None:
    """Choose the registry that publish and `install --all` use."""
    _show(manage.set_default(name, dry_run=dry_run), f"The default is {name}", dry_run, as_json)


@command.command("trust")
@click.argument("source", metavar="NAME|SOURCE", shell_complete=complete.registries)
@click.option("--undo", is_flag=True, help="Stop trusting it.")
@options.dry_run
@options.as_json
def trust(source: str, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Trust a registry, by its URL."""
    entry = manage.trust(source, trusted=not undo, dry_run=dry_run)
    _show(entry, f"{entry.source} is {'' if entry.trusted else 'not '}trusted", dry_run, as_json)


@command.command("move")
@_name
@click.argument("url")
@options.dry_run
@options.as_json
def move(name: str, url: str, dry_run: bool, as_json: bool) -> None:
    """Push a local registry, history and all, to a shared host.

    Your workspaces follow it at their next install or update.
    """
    from skillsync.runtime import store

    entry = manage.move(name, url, dry_run=dry_run)
    store.follow_moves()
    _show(entry, f"Moved {name} to {entry.source}", dry_run, as_json)


def _add_suggested(offline: bool, dry_run: bool, as_json: bool) -> None:
    before = {entry.name for entry in manage.entries()}
    entries = manage.add_suggested(offline=offline, dry_run=dry_run)
    if as_json:
        output.as_json([entry.as_json() for entry in entries])
        return
    for entry in entries:
        verb = "Already added" if entry.name in before else "Added"
        _show(entry, f"{verb} {entry.name}: {entry.source} ({_notes(entry)})", dry_run, as_json)


def _show(entry: RegistryInfo, sentence: str, dry_run: bool, as_json: bool) -> None:
    prefix = "Dry run, nothing changed: " if dry_run else ""
    output.result(as_json, entry.as_json(), prefix + sentence)


def _notes(entry: RegistryInfo) -> str:
    trust = "trusted" if entry.trusted else "public"
    notes = {"default": entry.default, trust: True, "local": entry.source.path}
    notes[f"serves {entry.source}"] = entry.source.server not in ("", entry.source.location)
    return ", ".join(note for note, applies in notes.items() if applies)
