"""One exact revision of a skill, in the terms that the lock and the marker share."""

import re
from typing import Any, NamedTuple

from skillsync.skill import names
from skillsync.support.formats import Table

_HEX = re.compile("[0-9a-f]+")


class Pin(NamedTuple):
    name: str
    registry: str
    path: str
    """Where the skill was at `commit`. A later move changes no revision, so not this either."""
    revision: int | None
    version: str | None
    commit: str | None
    tree: str
    sha256: str
    author: str | None
    authors: tuple[str, ...]
    date: str | None

    @property
    def label(self) -> str:
        return label(self.revision, self.commit, self.tree)

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"authors": list(self.authors)}


def label(revision: int | None, commit: str | None, tree: str | None) -> str:
    return f"r{revision}" if revision else (commit or tree or "")[:7]


def is_tree_id(text: str) -> bool:
    return len(text) == 40 and bool(_HEX.fullmatch(text))


def read(table: Table) -> Pin:
    pin = Pin(
        name=table.need("name", str),
        registry=table.need("registry", str),
        path=table.need("path", str),
        revision=table.get("revision", int),
        version=table.get("version", str),
        commit=table.get("commit", str),
        tree=table.need("tree", str),
        sha256=table.need("sha256", str),
        author=table.get("author", str),
        authors=table.strings("authors"),
        date=table.get("date", str),
    )
    if not names.is_valid(pin.name):
        raise table.wrong("name", f"is {pin.name!r}, which no skill can be called")
    ids = ("commit", pin.commit, 40), ("tree", pin.tree, 40), ("sha256", pin.sha256, 64)
    for key, value, length in ids:
        if value is not None and not (len(value) == length and _HEX.fullmatch(value)):
            raise table.wrong(key, f"of {pin.name} must be {length} hexadecimal digits")
    return pin
