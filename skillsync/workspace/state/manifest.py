"""Reading `skillsync.toml`: what a workspace wants."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from skillsync.git import source as sources
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.skill import constraint, names
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference
from skillsync.support import formats
from skillsync.support.errors import UsageError
from skillsync.support.formats import Table

HINT = "Mend that file, or restore it from Git."
_KEYS = (
    "format",
    "targets",
    "registries",
    "skills",
    "subscriptions",
    "follow",
    "vendor",
    "on_edit",
    "without",
)


class ManifestEntry(NamedTuple):
    registry: str
    which: Constraint | None = None
    folder: str | None = None

    def reference(self, name: str) -> Reference:
        return Reference(name, None, self.folder, self.which)

    def request(self, name: str) -> str:
        """Return the entry as the lock records it."""
        return str(self.reference(name))


class Subscription(NamedTuple):
    registry: str
    exclude: tuple[str, ...] = ()
    folder: str | None = None
    collection: str | None = None

    @property
    def label(self) -> str:
        """What the lock records as having asked for its skills."""
        if self.collection is not None:
            return f"collection:{self.collection}"
        return f"{self.folder}/*" if self.folder else "*"

    @property
    def key(self) -> tuple[str, str]:
        return self.registry, self.label

    def __str__(self) -> str:
        if self.collection is not None:
            return f"the collection {self.collection} of {self.registry}"
        return f"{self.registry}:{self.label}"


class Manifest(NamedTuple):
    base: Path
    registries: dict[str, str]
    skills: dict[str, ManifestEntry]
    exists: bool = False
    targets: tuple[str, ...] = ()
    subscriptions: tuple[Subscription, ...] = ()
    follow: bool = True
    vendor: bool = False
    keep_edits: bool = False
    without: tuple[str, ...] = ()
    """Names that are passed over where a skill requires them."""

    def source(self, registry: str) -> Source:
        return self.parse(self.registries[registry])

    def parse(self, address: str) -> Source:
        """Return the source that an address means in this workspace."""
        return _parse(address, self.base)

    def sources(self) -> dict[str, Source]:
        return {name: self.source(name) for name in self.registries}

    def address(self, registry: str) -> str:
        """Return a registry as the lock records it: as written, unless that has a credential."""
        written = self.registries[registry]
        return written if sources.redact(written) == written else str(self.source(registry))

    def without_unused(self, registries: Collection[str]) -> "Manifest":
        """Return the manifest without those of `registries` that nothing in it uses."""
        unused = set(registries) - self.registries_in_use()
        kept = {name: url for name, url in self.registries.items() if name not in unused}
        return self._replace(registries=kept)

    def registries_in_use(self) -> set[str]:
        named = {entry.registry for entry in self.skills.values()}
        return named | {one.registry for one in self.subscriptions}

    def registry_at(self, address: str) -> str | None:
        """Return the name here of the registry that a lock or a marker spells as `address`."""
        return next((name for name in self.registries if self.is_at(name, address)), None)

    def is_at(self, registry: str, address: str) -> bool:
        written = self.registries[registry]
        return written == address or _identity(written, self.base) == _identity(address, self.base)


def load(path: Path) -> Manifest:
    # What an address means depends on the disk, which changes during the life of a daemon.
    _parse.cache_clear()
    _identity.cache_clear()
    table = formats.read(path, HINT, numbered=False)
    if table is None:
        return Manifest(path.parent, {}, {})
    table.warn_of_typos(_KEYS)
    registries = _registries(table.table("registries"), path.parent)
    on_edit = table.get("on_edit", str) or "undo"
    if on_edit not in ("undo", "keep"):
        raise table.wrong("on_edit", 'must be "undo" or "keep"')
    vendor = bool(table.get("vendor", bool))
    return Manifest(
        base=path.parent,
        exists=True,
        targets=table.strings("targets"),
        registries=registries,
        skills=_skills(table.table("skills"), registries),
        subscriptions=tuple(
            _subscription(one, registries) for one in table.tables("subscriptions")
        ),
        follow=table.get("follow", bool) is not False and not vendor,
        vendor=vendor,
        keep_edits=on_edit == "keep",
        without=tuple(map(names.normalize, table.strings("without"))),
    )


def _registries(table: Table, base: Path) -> dict[str, str]:
    for name in table.data:
        try:
            _parse(table.need(name, str), base)
        except UsageError as error:
            raise table.wrong(name, f"is wrong: {error.message}") from None
    return dict(table.data)


def _skills(table: Table, registries: dict[str, str]) -> dict[str, ManifestEntry]:
    skills: dict[str, ManifestEntry] = {}
    for written, value in table.data.items():
        name = names.normalize(written)
        if not names.is_valid(name) or name in skills or "/" in written or ":" in written:
            raise table.wrong(written, "is not a skill's name, or repeats one")
        if isinstance(value, dict):
            entry = table.table(written)
            entry.warn_of_typos(("registry", "version", "folder"))
            which, folder = entry.get("version", str), entry.get("folder", str)
            registry = _registry(entry, entry.get("registry", str), "registry", registries)
        else:
            which, folder = table.need(written, str), None
            registry = _registry(table, None, written, registries)
        skills[name] = ManifestEntry(registry, constraint.parse(which), folder)
    return skills


def _subscription(table: Table, registries: dict[str, str]) -> Subscription:
    table.warn_of_typos(("registry", "exclude", "folder", "collection"))
    registry = _registry(table, table.get("registry", str), "registry", registries)
    folder, collection = (table.get("folder", str) or "").strip("/"), table.get("collection", str)
    if folder and collection is not None:
        raise table.wrong("collection", "and `folder` each need a subscription of their own")
    exclude = tuple(map(names.normalize, table.strings("exclude")))
    return Subscription(registry, exclude, folder or None, collection)


def _registry(table: Table, name: str | None, key: str, registries: dict[str, str]) -> str:
    """Return an entry's registry, which is the first if it names none."""
    name = name or next(iter(registries), None)
    if name is None or name not in registries:
        raise table.wrong(key, f"needs {name or 'a registry'} to be listed under [registries]")
    return name


@functools.lru_cache(maxsize=256)
def _parse(written: str, base: Path) -> Source:
    return source_syntax.parse(written, base)


@functools.lru_cache(maxsize=256)
def _identity(written: str, base: Path) -> str:
    return _parse(written, base).identity
