"""`skillsync setup`: work out every change in memory, then write them."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skillsync.integrations import agents, builtin, entries, jsonc
from skillsync.integrations.agents import CodingAgent, Hook
from skillsync.integrations.jsonc import Keys
from skillsync.integrations.plugin_file import PluginFile
from skillsync.integrations.settings import SettingsFile
from skillsync.integrations.skill_copy import SkillCopy
from skillsync.support import extra, locks
from skillsync.support.errors import Error

Action = Literal["add", "update", "remove", "none", "keep", "shared"]
Part = Literal["server", "hook", "skill", "load hook"]


class SettingsChange(NamedTuple):
    part: Part
    """`hook` is the session hook."""
    action: Action
    """`keep` is for the person's own work, and `shared` for a skill that another agent needs."""
    path: Path


def run(name: str, *, undo: bool = False, dry_run: bool = False) -> list[SettingsChange]:
    if not undo:
        extra.require("setup")
    agent = agents.find(name)
    with nullcontext() if dry_run else locks.holding(locks.path_for("setup"), "agents' settings"):
        opened = {path: SettingsFile(path, agent.parse) for path in agent.files}
        changes = _server(agent, list(opened.values()), undo)
        user = str(changes[0].path)
        if agent.session_hook:
            changes += _hook("hook", name, agent.session_hook, opened, undo)
        loads = [
            one for hook in agent.load_hooks for one in _hook("load hook", name, hook, opened, undo)
        ]
        to_save: list[SettingsFile | PluginFile] = [*opened.values()]
        if agent.load_plugin:
            plugin = PluginFile(agent.load_plugin, None if undo else entries.plugin(name))
            loads.append(SettingsChange("load hook", _plugin(plugin, undo), plugin.path))
            to_save.append(plugin)
        copy = SkillCopy(agent.skills)
        action, write_skill = _skill_undone(copy, agent) if undo else _skill(copy, user, name)
        if action in ("add", "update", "remove"):
            copy.check_writable()
        for one in to_save:
            one.check_savable()
        if not dry_run:
            for one in to_save:
                one.save()
            write_skill()
    # An agent's load hooks are one part to the person, unless they fare differently.
    return [*changes, SettingsChange("skill", action, copy.path), *dict.fromkeys(loads)]


def _server(agent: CodingAgent, opened: list[SettingsFile], undo: bool) -> list[SettingsChange]:
    wanted, changes = None if undo else entries.server(agent), []
    for one in opened:
        for keys in _places(agent, one):
            if (found := one.get(keys)) is not None:
                ours = entries.is_our_server(agent, found)
                action = _revise(one, keys, wanted, ours, tidy=not agent.needs_servers)
                changes.append(SettingsChange("server", action, one.path))
    if changes:
        return changes
    home = next((one for one in opened if one.path.exists()), opened[0])
    if wanted:
        home.add(next(_places(agent, home)), wanted)
    return [SettingsChange("server", "add" if wanted else "none", home.path)]


def _places(agent: CodingAgent, settings: SettingsFile) -> Iterator[Keys]:
    # opencode 2 keeps servers one level down. In opencode 1, that would be a server's name.
    nested = settings.get((agent.servers, "servers")) if agent.servers == "mcp" else None
    if isinstance(nested, dict) and all(isinstance(one, dict) for one in nested.values()):
        yield agent.servers, "servers", builtin.NAME
    yield agent.servers, builtin.NAME


def _hook(
    part: Part, name: str, hook: Hook, opened: dict[Path, SettingsFile], undo: bool
) -> list[SettingsChange]:
    """Bring one hook up to date, adding its files to `opened`."""
    opened |= {p: SettingsFile(p, jsonc.Document) for p in hook.files if p not in opened}
    wanted, changes = None if undo else entries.hook(name, hook), []
    home, event = opened[hook.files[0]], ("hooks", hook.event)
    for one in (opened[path] for path in hook.files):
        for keys in reversed(list(_hooks(one, event, hook.command))):
            # Another matcher on the group is an edit too, and so is a move to another file.
            group = one.get(keys[:-2])
            is_as_added = one is home and group == entries.group(hook, group["hooks"])
            ours = is_as_added and entries.is_our_hook(one.get(keys))
            action = _revise(one, keys, wanted, ours, tidy=False)
            if action == "remove" and len(group["hooks"]) == 1:
                one.remove(keys[:-2], tidy=True)
            changes.append(SettingsChange(part, action, one.path))
    if wanted and not changes:
        home.add((*event, len(home.get(event) or ())), entries.group(hook, [wanted]))
    return changes or [SettingsChange(part, "add" if wanted else "none", home.path)]


def _hooks(settings: SettingsFile, event: Keys, command: str) -> Iterator[Keys]:
    for group in _items(settings, event):
        for keys in _items(settings, (*group, "hooks")):
            if entries.runs(settings.get(keys), command):
                yield keys


def _items(settings: SettingsFile, keys: Keys) -> Iterator[Keys]:
    number = 0
    while settings.get((*keys, number)) is not None:
        yield *keys, number
        number += 1


def _revise(
    settings: SettingsFile,
    keys: Keys,
    wanted: dict[str, Any] | None,
    ours: bool,
    *,
    tidy: bool = True,
) -> Action:
    if ours and settings.get(keys) == wanted:
        return "none"
    if not (ours and settings.remove(keys, tidy=tidy and wanted is None)):
        return "keep"
    if wanted is None:
        return "remove"
    settings.add(keys, wanted)
    return "update"


def _plugin(plugin: PluginFile, undo: bool) -> Action:
    if plugin.is_users_own:
        return "keep"
    if plugin.is_current:
        return "none"
    if undo:
        return "remove"
    return "update" if plugin.exists else "add"


def _skill(copy: SkillCopy, file: str, name: str) -> tuple[Action, Callable[[], None]]:
    copy.users[file] = name
    if copy.is_users_own:
        return "keep", copy.save_users
    if copy.is_current:
        return "none", copy.write
    return "update" if copy.exists else "add", copy.write


def _skill_undone(copy: SkillCopy, agent: CodingAgent) -> tuple[Action, Callable[[], None]]:
    others = {file: name for file, name in copy.users.items() if Path(file) not in agent.files}
    copy.users = {file: name for file, name in others.items() if _is_set_up(name, Path(file))}
    if not copy.exists:
        return "none", copy.save_users
    if copy.is_users_own or copy.users:
        return "keep" if copy.is_users_own else "shared", copy.save_users
    return "remove", copy.remove


def _is_set_up(name: str, file: Path) -> bool:
    """Return whether an agent has our server. An unreadable or unknown one is assumed to."""
    try:
        agent = agents.find(name)
        settings = SettingsFile(file, agent.parse)
        return any(settings.get(keys) is not None for keys in _places(agent, settings))
    except (Error, OSError, KeyError):
        return True
