"""`registry.toml`: a registry's withdrawn revisions and collections, and the table of its roles."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from skillsync.git.source import Source
from skillsync.registry import yanks
from skillsync.registry.rollouts import deprecations, rules
from skillsync.registry.yanks import KnownYanks, Yank
from skillsync.support import formats, text
from skillsync.support.errors import Error
from skillsync.support.formats import Table, TooNew

if TYPE_CHECKING:
    from skillsync.git.objects import Objects

FILE = "registry.toml"
MAX_BYTES = 4 << 20
SKILL_LISTS = ("yanked", rules.RELEASED, rules.HALTED, deprecations.KEY)
"""The lists whose entries each name one skill, with the tree of one of its revisions."""
FOLDER_LISTS = ("grants", "allowed", rules.RULES, *SKILL_LISTS)
"""The lists whose entries are each about one folder, and so need no role on the root."""
_MOST_MACHINES = 100_000
_HINT = "Mend it with plain Git."


class RegistrySettings(NamedTuple):
    yanks: dict[tuple[str, str | None], Yank]
    collections: dict[str, tuple[str, ...]]
    content: str
    table: Table

    @property
    def machines(self) -> int | None:
        """How many machines follow the registry, if it says."""
        stated = self.table.get("machines", int)
        if stated is not None and not 1 <= stated <= _MOST_MACHINES:
            raise self.table.wrong("machines", f"must be from 1 to {_MOST_MACHINES}")
        return stated

    def last_yank(self, names: Collection[str] | None = None) -> str:
        """Return the date of the latest yank, of these skills or of any, or "" if there is none."""
        listed = (one.data for one in self.table.tables("yanked"))
        own = (one for one in listed if names is None or one["name"] in names)
        return max((str(one.get("date", "")) for one in own), default="")


def changed_root_keys(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Return the keys that differ, of those which only an owner of the root may change."""
    keys = {*before, *after} - {*FOLDER_LISTS, "format"}
    return sorted(key for key in keys if before.get(key) != after.get(key))


def changed_entries(old: RegistrySettings, new: RegistrySettings, key: str) -> list[Table]:
    """Return the entries of a list that only one of two files has."""
    if old.table.data.get(key) == new.table.data.get(key):
        return []
    before, after = ({repr(one.data): one for one in side.table.tables(key)} for side in (old, new))
    return [(before | after)[entry] for entry in sorted(before.keys() ^ after.keys())]


def rollouts_mistake(settings: RegistrySettings) -> str | None:
    """Return why the roll-outs or the deprecations cannot be read, if they cannot."""
    return rules.read(settings.table).damage or deprecations.damage(settings.table)


def at(objects: "Objects", commit: str | None, label: str) -> RegistrySettings:
    """Read the settings at a commit. `label` names the registry in messages."""
    return in_tree(objects, objects.commit(commit).tree if commit else None, label)


def in_tree(objects: "Objects", tree: str | None, label: str) -> RegistrySettings:
    node = objects.node(tree, FILE) if tree else None
    if node is None:
        return parse("", label)
    if node.kind not in ("file", "executable") or objects.size(node.handle) > MAX_BYTES:
        raise Error(f"{FILE} in {label} is not a file of at most {MAX_BYTES >> 20} MiB", _HINT)
    try:
        return parse(text.decode(objects.read(node.handle)), label)
    except ValueError as error:
        raise Error(f"{FILE} in {label} cannot be read: {error}", _HINT) from None


def in_folder(folder: Path) -> RegistrySettings:
    return parse(formats.read_text(folder / FILE, _HINT) or "", str(folder))


def parse(content: str, label: str) -> RegistrySettings:
    table = formats.parse(content, f"{FILE} in {label}", _HINT, numbered=False, syntax="toml")
    listed = table.table("collections")
    collections = {name: listed.strings(name) for name in listed.data}
    return RegistrySettings(yanks.read(table), collections, content, table)


def learn(source: Source, objects: "Objects", commit: str, *, forget: bool) -> KnownYanks:
    """Remember the yanks at `commit`. Without `forget`, those known before stay as well."""
    old = yanks.load(source)
    try:
        settings = at(objects, commit, source.location)
    except Error as error:
        # After a rewrite, the old commit stays, so that a mended file cannot drop a yank unseen.
        read_at = commit if forget or not old.yanks else old.commit
        damage = str(error) if isinstance(error, TooNew) else error.message
        new = KnownYanks(old.yanks, read_at, damage)
    else:
        found = settings.yanks
        if not forget and old.yanks.keys() - found.keys():
            new = KnownYanks(old.yanks | found, old.commit)
        else:
            new = KnownYanks(found, commit, is_plain=_is_plain(settings))
    if new != old:
        yanks.save(source, new)
    return new


def _is_plain(settings: RegistrySettings) -> bool:
    return not (settings.table.data.get(deprecations.KEY) or any(rules.read(settings.table)))
