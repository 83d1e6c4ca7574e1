"""Turning a registry's generated marketplace on and off, and mending a stale one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skillsync.git import commits
from skillsync.registry import cache
from skillsync.registry.admin.role_edits import EditResult
from skillsync.registry.marketplace import file
from skillsync.registry.marketplace.plugins import Marketplace
from skillsync.registry.read.registry import Registry
from skillsync.registry.write import destination, marketplace_upkeep, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.registry.write.toml_editor import TomlEditor
from skillsync.skill import names
from skillsync.support import events, words
from skillsync.support.errors import Error, UsageError

# Claude Code keeps these for Anthropic's repositories and for itself.
_RESERVED = (
    *("agent-skills", "anthropic-agent-skills", "anthropic-marketplace", "anthropic-plugins"),
    *("claude-code-marketplace", "claude-code-plugins", "claude-plugins-official"),
    *("knowledge-work-plugins", "life-sciences", "builtin", "inline", "skills-dir"),
)
# A plugin's root is the registry's, and Claude Code loads these from there, listed or not.
_ALSO_LOADED = ("agents", "commands", "hooks/hooks.json", ".mcp.json")
_MOST_WARNINGS = 10


class Result(NamedTuple):
    edit: EditResult
    marketplace: Marketplace | None
    """None once it is off."""

    def listing_as_json(self) -> dict[str, Any]:
        found = self.marketplace
        plugins = found.plugins if found else []
        return {
            "marketplace": found.name if found else None,
            "plugins": [{"name": plugin.name, "skills": plugin.folders} for plugin in plugins],
            "left_out": found.left_out if found else [],
        }


def turn_on(registry_name: str | None, name: str | None, mode: Mode, *, replace: bool) -> Result:
    """Opt in, or rename the marketplace, and write the file in the same commit."""

    def change(registry: Registry) -> Change:
        _check_possible(registry)
        settings = registry.policy()
        chosen = _checked(name or file.name_in(settings) or names.normalize(registry.name))
        if file.is_hand_written(registry.objects, registry.root) and not replace:
            raise Error(
                f"{registry.name} has a {file.PATH} that skillsync did not write",
                "Pass --replace to put a generated one in its place.",
            )
        if loaded := [path for path in _ALSO_LOADED if registry.node(path)]:
            events.warn(
                f"Claude Code also loads the registry's {words.some(loaded)} with each plugin, "
                "as subagents, commands, hooks or servers"
            )
        toml, message = TomlEditor(settings), f"Keep the plugin marketplace {chosen}\n"
        toml.document[file.KEY] = chosen
        return toml.as_change(message) if toml.has_changed else Change({}, message)

    return _write(registry_name, change, mode)


def turn_off(registry_name: str | None, mode: Mode) -> Result:
    """Opt out, and remove the file unless a person wrote it."""

    def change(registry: Registry) -> Change:
        toml, message = TomlEditor(registry.policy()), "Stop keeping a plugin marketplace\n"
        toml.document.pop(file.KEY, None)
        edit = toml.as_change(message) if toml.has_changed else Change({}, message)
        is_ours = file.looks_generated(registry.objects, registry.root)
        return edit._replace(trees={file.PATH: None}) if is_ours else edit

    return _write(registry_name, change, mode)


def update(registry_name: str | None, mode: Mode) -> Result:
    """Regenerate the file, after a plain push or a merge on a forge has left it stale."""

    def change(registry: Registry) -> Change:
        settings = registry.policy()
        if file.name_in(settings) is None:
            raise Error(
                file.mistake_in(settings) or f"{registry.name} keeps no plugin marketplace",
                "An owner of the root can run `skillsync registry marketplace on`.",
            )
        _check_possible(registry)
        marketplace_upkeep.warn_if_hand_written(registry, registry.root)
        return Change({}, "Update the plugin marketplace\n")

    return _write(registry_name, change, mode)


@cache.self_mending
def _write(registry_name: str | None, wanted: Callable[[Registry], Change], mode: Mode) -> Result:
    """Commit a change together with the file that follows from it, also in a proposal."""
    commits.identity()
    registry = destination.open_to_write(registry_name)
    summary, changed = "", False
    marketplace: Marketplace | None = None

    def prepare() -> Change | None:
        nonlocal summary, changed, marketplace
        objects, change = registry.objects, wanted(registry)
        root = objects.graft(registry.root, change.trees, change.files)
        marketplace = writer.judge_for(registry).marketplaces.of(root)
        if marketplace and (content := marketplace.render()) != file.read(objects, root):
            change = change._replace(files={**change.files, file.PATH: content})
        summary, changed = change.message.strip(), bool(change.trees or change.files)
        return change if changed else None

    review = writer.commit(registry, prepare, mode).review
    left_out = marketplace.left_out if marketplace else []
    for sentence in left_out[:_MOST_WARNINGS]:
        events.warn(sentence)
    if len(left_out) > _MOST_WARNINGS:
        events.warn(f"it leaves out {len(left_out) - _MOST_WARNINGS} more; --json lists them all")
    return Result(EditResult(registry, summary, changed, review), marketplace)


def _checked(name: str) -> str:
    if not file.is_name(name):
        raise UsageError(f"{name!r} cannot name a marketplace", f"Give --name {file.NAME_RULE}.")
    if name in _RESERVED:
        raise UsageError(f"Claude Code reserves the name {name}", "Choose another with --name.")
    return name


def _check_possible(registry: Registry) -> None:
    """Raise if the registry's files leave no place for a generated marketplace."""
    if cause := registry.root and file.obstacle(registry.objects, registry.root):
        raise Error(
            f"{registry.name} cannot keep a {file.PATH}, because {cause}",
            "Move that with plain Git, or write the file by hand.",
        )
