"""The skills that `registry.toml` marks as deprecated."""

from typing import NamedTuple

from skillsync.support.errors import Error
from skillsync.support.formats import Table

KEY = "deprecated"


class Deprecation(NamedTuple):
    name: str
    tree: str
    """That of any of its revisions, which tells the skill from a namesake."""
    reason: str
    successor: str | None = None
    by: str | None = None

    def __str__(self) -> str:
        instead = f"; use {self.successor} instead" if self.successor else ""
        return f"deprecated: {' '.join(self.reason.split()).rstrip('.')}{instead}"

    def as_json(self) -> dict[str, str | None]:
        return {"reason": self.reason, "successor": self.successor, "by": self.by}


def read(table: Table) -> dict[str, list[Deprecation]]:
    """Return the deprecations by the name of their skill."""
    found: dict[str, list[Deprecation]] = {}
    for one in table.tables(KEY):
        name, tree, reason = (one.need(key, str) for key in ("name", "tree", "reason"))
        entry = Deprecation(name, tree, reason, one.get("successor", str), one.get("by", str))
        found.setdefault(name, []).append(entry)
    return found


def damage(table: Table) -> str | None:
    """Return why the deprecations cannot be read, or None if they can."""
    try:
        read(table)
    except Error as error:
        return error.message
    return None
