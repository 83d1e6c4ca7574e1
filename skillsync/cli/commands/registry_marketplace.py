"""The `marketplace` group of `skillsync registry`."""

import shlex

import click

from skillsync.cli import edit_report, options, output
from skillsync.git.source import Source
from skillsync.registry.admin import marketplace
from skillsync.registry.admin.marketplace import Result
from skillsync.registry.marketplace.plugins import Marketplace
from skillsync.registry.write.change import Mode
from skillsync.support import words


@click.group("marketplace")
def command() -> None:
    """Offer its skills as plugins of Claude Code and Codex."""


@command.command("on")
@click.option("--name", metavar="NAME", help="What agents call it. [default: the registry's name]")
@click.option("--replace", is_flag=True, help="Overwrite a hand-written marketplace.json.")
@options.registry
@options.mode
@options.as_json
def on(name: str | None, replace: bool, registry: str | None, mode: Mode, as_json: bool) -> None:
    """Keep .claude-plugin/marketplace.json current with each publish.

    Locks and yanks do not reach skills that are installed as plugins.
    """
    result = marketplace.turn_on(registry, name, mode, replace=replace)
    _show(result, mode, as_json)
    if result.marketplace and not as_json:
        _show_how_to_install(result.marketplace, result.edit.registry.source)


@command.command("off")
@options.registry
@options.mode
@options.as_json
def off(registry: str | None, mode: Mode, as_json: bool) -> None:
    """Stop keeping the file, and remove it."""
    _show(marketplace.turn_off(registry, mode), mode, as_json)


@command.command("update")
@options.registry
@options.mode
@options.as_json
def update(registry: str | None, mode: Mode, as_json: bool) -> None:
    """Regenerate the file, after a plain push or a merge on a forge."""
    _show(marketplace.update(registry, mode), mode, as_json)


def _show(result: Result, mode: Mode, as_json: bool) -> None:
    if as_json:
        output.as_json(edit_report.as_json(result.edit) | result.listing_as_json())
        return
    edit_report.show(result.edit, mode.dry_run)
    if found := result.marketplace:
        for plugin in found.plugins:
            output.line(
                f"  {plugin.name}@{found.name}: {words.count(len(plugin.folders), 'skill')}"
            )
        if not found.plugins:
            output.line("It lists no plugin until the registry has a skill to offer.")


def _show_how_to_install(found: Marketplace, source: Source) -> None:
    if source.path:
        output.line("Agents need the registry's URL on a Git host, or the path of a clone.")
    address = "URL" if source.path else source.location
    # Claude Code downloads any other web address as a file. Azure DevOps has `/_git/` instead.
    if address.startswith("http") and "/_git/" not in address:
        address = f"{address.removesuffix('.git')}.git"
    for_claude, for_codex = [address], [address]
    if source.branch:
        for_claude, for_codex = [f"{address}#{source.branch}"], [address, "--ref", source.branch]
    plugin = f"{found.name}@{found.name}"
    output.line("To install every skill:")
    for agent, arguments, verb in (("claude", for_claude, "install"), ("codex", for_codex, "add")):
        add = f"{agent} plugin marketplace add {shlex.join(arguments)}"
        output.line(f"  {add} && {agent} plugin {verb} {plugin}")
    output.line(
        "Locks and yanks do not reach such installs: each keeps what the branch held "
        "when the agent last updated it."
    )
