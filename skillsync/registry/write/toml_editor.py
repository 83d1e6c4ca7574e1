"""Editing `registry.toml` without losing its comments or layout."""

import re
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Table

from skillsync.registry import registry_toml
from skillsync.registry.read.registry import Registry
from skillsync.registry.registry_toml import RegistrySettings
from skillsync.registry.write.change import Change
from skillsync.support import clock, formats, text
from skillsync.support.errors import Error

_REMOVED = "skillsync: remove this header"


def check_may_have_settings(registry: Registry, hint: str) -> None:
    """Refuse to write the file in a repository that is itself one skill."""
    if registry.index.at(""):
        raise Error(
            f"{registry.name} is itself one skill, so a {registry_toml.FILE} would become "
            "part of it",
            hint,
        )


class TomlEditor:
    def __init__(self, current: RegistrySettings) -> None:
        self.document: Any = tomlkit.parse(text.unix_lines(current.content))
        self.document.setdefault("format", formats.FORMAT)
        self._before = self.document.unwrap()

    @property
    def has_changed(self) -> bool:
        return bool(tomlkit.parse(self.render()).unwrap() != self._before)

    def append(self, key: str, entry: Mapping[str, object]) -> None:
        """Add a `[[key]]` table."""
        if key not in self.document:
            self.document[key] = tomlkit.aot()
        self.document[key].append(entry)

    def append_revision(
        self, key: str, name: str, number: int | None, tree: str | None, **more: str | None
    ) -> None:
        """Add a dated `[[key]]` table on one revision, without the values that are None."""
        entry = {"name": name, "revision": number, "tree": tree, **more, "date": clock.now()}
        self.append(key, {field: value for field, value in entry.items() if value is not None})

    def remove(self, key: str, inner: str | int) -> None:
        """Remove one of the tables under `key`, by its name or position.

        To tomlkit, the comments above the next table are part of this one. So it is only emptied
        here, and `render` drops its header.
        """
        table = self.document[key][inner]
        if not isinstance(table, Table) or table.is_super_table():
            del self.document[key][inner]
            return
        for name in list(table):
            del table[name]
        table.comment(_REMOVED)

    def render(self) -> str:
        return re.sub(rf"(?m)^.*# {_REMOVED}\n?", "", tomlkit.dumps(self.document))

    def as_change(self, message: str) -> Change:
        return Change({}, message, {registry_toml.FILE: self.render().encode(errors="replace")})
