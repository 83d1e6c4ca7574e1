"""The withdrawn revisions that this user knows of. They are kept as data, to outlive the cache."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.support import folders, formats
from skillsync.support.errors import Error, NotFound
from skillsync.support.formats import Table

TITLE = "Yank"
"""How the message of a yank's commit begins."""
YankKey = tuple[str, str | None]
"""The name and tree of a yanked revision."""
DAMAGE_HINT = "Mend it with plain Git; until then, yanks are unknown."
_HINT = "Delete that file; it is written again when the registry is next asked."


class Yanked(NotFound):
    """What was asked for has been withdrawn."""


class Yank(NamedTuple):
    name: str
    tree: str
    reason: str
    by: str | None = None

    def explain(self, label: str) -> str:
        return f"{self.name} {label} was yanked{f' by {self.by}' if self.by else ''}: {self.reason}"

    def refusal(self, label: str) -> Yanked:
        hint = f"Choose another revision from `skillsync log {self.name}`."
        return Yanked(self.explain(label), hint)


Yanks = Mapping[YankKey, Yank]


class KnownYanks(NamedTuple):
    yanks: dict[tuple[str, str | None], Yank]
    """By name and tree."""
    commit: str | None = None
    """Where they were read."""
    damage: str | None = None
    """Why `registry.toml` could not be read there. The yanks are then the last that could."""
    is_plain: bool = False
    """Whether it has no roll-outs or deprecations there, which spares reading it for those."""

    def check(self) -> None:
        if self.damage:
            raise Error(self.damage, DAMAGE_HINT)


def load(source: Source) -> KnownYanks:
    table = formats.read(_path(source), _HINT)
    if table is None:
        return KnownYanks({})
    commit, damage = table.get("commit", str), table.get("damage", str)
    return KnownYanks(read(table), commit, damage, bool(table.get("plain", bool)))


def applying(source: Source) -> KnownYanks:
    """Return a source's yanks. Those of the default branch also bind other branches and tags."""
    own = load(source)
    if not source.branch:
        return own
    return own._replace(yanks=load(source.whole).yanks | own.yanks)


def save(source: Source, known: KnownYanks) -> None:
    """Store the known yanks. The caller holds the registry's cache lock."""
    listed = [yank._asdict() for yank in known.yanks.values()]
    data = {"commit": known.commit, "damage": known.damage, "plain": known.is_plain}
    formats.write_json(_path(source), data | {"yanked": listed})


def forget_commit(source: Source) -> None:
    """Forget that a registry has had commits, so that it may be empty. Its yanks stay known."""
    if (known := load(source)).commit:
        save(source, known._replace(commit=None))


def read(table: Table) -> dict[tuple[str, str | None], Yank]:
    yanks: dict[tuple[str, str | None], Yank] = {}
    for one in table.tables("yanked"):
        name, tree, reason = (one.need(key, str) for key in ("name", "tree", "reason"))
        yanks[name, tree] = Yank(name, tree, reason, one.get("by", str))
    return yanks


def _path(source: Source) -> Path:
    return folders.data() / "yanks" / f"{folders.key(source.repository, source.branch)}.json"
