"""`registry.toml` for someone who cannot see the root: their part of it, and their edits."""

from collections.abc import Callable
from typing import Any

import tomlkit

from skillsync.hosting.view import NO_REASON, ReaderView
from skillsync.registry import registry_toml
from skillsync.registry.registry_toml import FOLDER_LISTS, SKILL_LISTS, RegistrySettings
from skillsync.registry.roles import roles
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import GROUP
from skillsync.registry.rollouts import deprecations, rules
from skillsync.registry.write.toml_editor import TomlEditor
from skillsync.skill import paths
from skillsync.support.formats import Table

_FOR_EVERYONE = ("format", "review", "share_outcomes", "machines", "allowed_sources")

Entries = dict[int, dict[str, Any]]
"""The entries of a list as they are shown, by their positions in the real file."""


def shown(view: ReaderView, real: RegistrySettings) -> str:
    """Return the text of the file as a reader gets it."""
    return real.content if view.can_see("") else tomlkit.dumps(_shown(view, real))


def edited(view: ReaderView, content: str) -> str:
    """Return the real file, with the changes that a reader made to theirs. The judge comes next."""
    if view.can_see(""):
        return content
    real, theirs = view.policy(), registry_toml.parse(content, view.name)
    editor = TomlEditor(real)
    if registry_toml.changed_root_keys(_shown(view, real), theirs.table.data):
        raise _refusal()
    for key in _sound_lists(real):
        old, new = _entries(view, real, key), [one.data for one in theirs.table.tables(key)]
        if len(_entries(view, theirs, key)) != len(new):
            raise _refusal()
        for position in sorted((at for at, one in old.items() if one not in new), reverse=True):
            editor.remove(key, position)
        for entry in (one for one in new if one not in old.values()):
            editor.append(key, entry)
    return editor.render() if editor.has_changed else real.content


def places_changed(view: ReaderView, old: RegistrySettings, new: RegistrySettings) -> list[str]:
    """Return the folders that a change to the file is about.

    That is the file itself, unless the change is wholly in entries that the reader is shown.
    """
    before, after = old.table.data, new.table.data
    is_damaged = any(map(registry_toml.rollouts_mistake, (old, new)))
    if is_damaged or registry_toml.changed_root_keys(before, after):
        return [registry_toml.FILE]
    places = []
    for key in FOLDER_LISTS:
        for side, other in ((old, after), (new, before)):
            entries = _entries(view, side, key)
            for at, entry in enumerate(side.table.tables(key)):
                if entry.data not in other.get(key, ()):
                    is_shown = entries.get(at) == entry.data
                    places.append(_place(view, key, entry) if is_shown else registry_toml.FILE)
    return places or [registry_toml.FILE]


def _place(view: ReaderView, key: str, entry: Table) -> str:
    if key in SKILL_LISTS:
        return view.index.revisions(entry.need("name", str))[0].location
    return roles.folder_of(entry)


def _shown(view: ReaderView, real: RegistrySettings) -> dict[str, Any]:
    data = real.table.data
    found = {key: data[key] for key in _FOR_EVERYONE if key in data}
    found |= {key: list(_entries(view, real, key).values()) for key in _sound_lists(real)}
    if view.rollouts.damage:  # so that they too take nothing new
        found[rules.RULES] = "an owner of the root must mend this"
    named = {one["who"] for one in found["grants"]}
    if view.rollouts.rules:
        bears = _bearing(view)
        named |= {who for rule in view.rollouts.rules if bears(rule.folder) for who in rule.first}
    groups = real.table.table("groups").data
    found["groups"] = {name: one for name, one in groups.items() if GROUP + name in named}
    listed = {name: [*filter(view.fitting, items)] for name, items in real.collections.items()}
    found["collections"] = {name: items for name, items in listed.items() if items}
    return {key: value for key, value in found.items() if value not in ([], {})}


def _sound_lists(real: RegistrySettings) -> list[str]:
    """Return the lists that can be read. Yanks must get through even if roll-outs cannot."""
    damaged = set()
    if rules.read(real.table).damage:
        damaged |= {rules.RULES, rules.RELEASED, rules.HALTED}
    if deprecations.damage(real.table):
        damaged.add(deprecations.KEY)
    return [key for key in FOLDER_LISTS if key not in damaged]


def _entries(view: ReaderView, settings: RegistrySettings, key: str) -> Entries:
    """Return the entries of a list that bear on what a reader can see."""
    tables = dict(enumerate(settings.table.tables(key)))
    if key in SKILL_LISTS:
        return {at: entry for at, one in tables.items() if (entry := _of_skill(view, one))}
    folders = {at: roles.folder_of(one) for at, one in tables.items()}
    if key == rules.RULES and folders:
        bears = _bearing(view)
        return {at: tables[at].data for at, folder in folders.items() if bears(folder)}
    visible = set(filter(view.can_see, folders.values()))
    if key == "grants":  # one on a folder above gives a role here too
        visible |= {above for one in visible for above in ("", *paths.parents(one))}
    return {at: tables[at].data for at, folder in folders.items() if folder in visible}


def _bearing(view: ReaderView) -> Callable[[str], bool]:
    """Return a test of whether a folder is one that the reader can see, or lies above one."""
    granted = map(roles.folder_of, view.policy().table.tables("grants"))
    visible = list(filter(view.can_see, granted))
    return lambda folder: view.can_see(folder) or any(paths.within(one, folder) for one in visible)


def _of_skill(view: ReaderView, entry: Table) -> dict[str, Any] | None:
    """Return an entry on a visible revision, without what it says of anything hidden."""
    name, tree = entry.need("name", str), entry.need("tree", str)
    if not (same := view.with_tree(name, tree)):
        return None
    if view.began_hidden(same[0]):
        return {"name": name, "tree": tree, "reason": NO_REASON}
    successor = entry.get("successor", str)
    if successor and not view.skills(view.current_name(successor)):
        return {key: value for key, value in entry.data.items() if key != "successor"}
    return entry.data


def _refusal() -> Refused:
    return Refused(
        f"that changes a part of {registry_toml.FILE} on which you have no role",
        "Ask an owner of the registry.",
    )
