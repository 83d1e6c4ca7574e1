"""Writing changes into `skillsync.toml`, keeping people's comments, layout and unknown keys."""

from pathlib import Path
from typing import Any

import tomlkit

from skillsync.skill import names
from skillsync.support import files, formats, text
from skillsync.workspace.state.manifest import HINT, Manifest, ManifestEntry, Subscription
from skillsync.workspace.state.renaming import NewNames

_NEW = f"""\
# The agent skills that this workspace wants. After editing, run `skillsync install`.
format = {formats.FORMAT}
"""


def save(path: Path, old: Manifest, new: Manifest, renamed: NewNames) -> None:
    content = formats.read_text(path, HINT) if old.exists else None
    document = tomlkit.parse(text.unix_lines(content or _NEW))
    if moved := {
        was: now for was, now in renamed.items() if was in old.skills and now not in old.skills
    }:
        document = _with_new_names(document, moved)
        old = old._replace(skills={moved.get(name, name): one for name, one in old.skills.items()})
    if new.targets != old.targets:
        _set_list(document, "targets", new.targets)
    if new.without != old.without:
        _set_list(document, "without", new.without)
    for name in _changed(old.registries, new.registries):
        _set(_section(document, "registries"), name, new.registries.get(name))
    spelled = {names.normalize(key): key for key in document.get("skills", {})}
    first = next(iter(new.registries), None)
    for name in _changed(old.skills, new.skills):
        section = _section(document, "skills")
        _set_skill(section, spelled.get(name, name), new.skills.get(name), first)
    if new.subscriptions != old.subscriptions:
        _set_subscriptions(document, old.subscriptions, new.subscriptions)
    written = tomlkit.dumps(document)
    if content and "\r\n" in content:
        written = written.replace("\n", "\r\n")
    files.replace(path, written.encode())


def _with_new_names(document: Any, renamed: NewNames) -> Any:
    """Return the document with skills' keys changed where they stand, beside their comments."""
    for key, section in document.body:
        body = section.value.body if key and key.key == "skills" else []
        for position, (spelled, entry) in enumerate(body):
            if spelled and (name := renamed.get(names.normalize(spelled.key))):
                entry.display_name = None  # a table's header is otherwise written as it was read
                body[position] = tomlkit.key(name), entry
    return tomlkit.parse(tomlkit.dumps(document))


def _changed(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]


def _section(document: Any, key: str) -> Any:
    if key not in document:
        document[key] = tomlkit.table()
    return document[key]


def _set(table: Any, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    elif table.get(key) != value:
        table[key] = value


def _set_list(table: Any, key: str, values: tuple[str, ...]) -> None:
    kept = list(table.get(key, ()))
    if kept and tuple(kept) == values[: len(kept)]:
        table[key].extend(values[len(kept) :])
    else:
        _set(table, key, list(values) or None)


def _set_skill(skills: Any, key: str, asked: ManifestEntry | None, first: str | None) -> None:
    entry = skills.get(key)
    if asked is None:
        del skills[key]
    elif asked.registry == first and not asked.folder and not isinstance(entry, dict):
        skills[key] = asked.which or "*"
    else:
        table = entry if isinstance(entry, dict) else tomlkit.inline_table()
        _set(table, "registry", asked.registry)
        _set(table, "folder", asked.folder)
        _set(table, "version", asked.which)
        if table is not entry:
            skills[key] = table


def _set_subscriptions(
    document: Any, old: tuple[Subscription, ...], new: tuple[Subscription, ...]
) -> None:
    if not new:
        del document["subscriptions"]
        return
    if not old:
        document["subscriptions"] = tomlkit.aot()
    tables, wanted = document["subscriptions"], {one.key: one for one in new}
    for position, one in reversed(list(enumerate(old))):
        if one.key in wanted:
            _set_list(tables[position], "exclude", wanted.pop(one.key).exclude)
        else:
            del tables[position]
    for one in wanted.values():
        tables.append({"registry": one.registry})
        _set(tables[-1], "folder", one.folder)
        _set(tables[-1], "collection", one.collection)
        _set_list(tables[-1], "exclude", one.exclude)
