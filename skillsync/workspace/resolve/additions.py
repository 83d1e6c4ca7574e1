"""Turning what `install` was given into manifest entries."""

import os
from collections.abc import Sequence
from dataclasses import replace

from skillsync.git import source as sources
from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.registry.read.registry import Ambiguous, Registry
from skillsync.registry.read.which import compatible
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill import constraint, reference
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support import events, preload
from skillsync.support.errors import BadSkill, Error, NotDownloaded, NotFound, UsageError
from skillsync.workspace.resolve import candidates
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest, Problem
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock import Lock, LockEntry
from skillsync.workspace.state.manifest import Manifest, ManifestEntry, Subscription

_NEXT_STEPS = ("resolve.resolve", "resolve.screening", "state.manifest_writer", "disk.apply")


class Additions:
    def __init__(
        self, workspace: Workspace, manifest: Manifest, lock: Lock, fetcher: Fetcher
    ) -> None:
        preload.expect(*(f"skillsync.workspace.{module}" for module in _NEXT_STEPS))
        self.skipped: list[Problem] = []
        self._workspace = workspace
        self._manifest = manifest
        self._lock = lock
        self._fetcher = fetcher
        self._pool = fetcher.pool
        self._chosen: dict[str, Pin] = {}
        self._held: set[str] = set()
        self._renewed: set[tuple[str, str]] = set()
        self._insisted: set[str] = set()

    def goal(self) -> InstallRequest:
        return InstallRequest(
            self._manifest,
            only=frozenset({*self._chosen, *self._held}),
            refresh=frozenset(self._held),
            renewed=frozenset(self._renewed),
            chosen=self._chosen,
            insisted=frozenset(self._insisted),
            skipped=tuple(self.skipped),
        )

    def add_all(
        self,
        typed: Sequence[str],
        origin: str | None,
        collections: Sequence[str],
        *,
        everything: bool,
    ) -> None:
        places = [text for text in typed if sources.looks_like_source(text)]
        named = [
            reference.parse_wildcard(t) or reference.parse(t) for t in typed if t not in places
        ]
        if everything and (named or collections):
            raise UsageError("--all takes a whole registry", "Leave out either --all or the names.")
        source = self._pool.source(origin) if origin else None
        for one in named:
            if one.name == "*":
                chosen = self._pool.named(one.registry) if one.registry else source
                self._subscribe(chosen or self._pool.default(), folder=one.folder)
            else:
                self._add_reference(one, source)
        for collection in collections:
            self._subscribe(source or self._pool.default(), collection=collection)
        whole = [self._pool.source(place) for place in places]
        if not (typed or collections):
            whole.append(source or self._pool.default())
        for place in whole:
            if everything:
                self._subscribe(place)
            else:
                self._add_every_skill(place)

    def add(self, registry: Registry, revision: Revision, which: str | None = None) -> None:
        name, source = revision.name, registry.source
        self._check_not_taken(name, source)
        before, registry_name = self._manifest, self._registry_name(source)
        try:
            pin = self._fetcher.pin(registry, revision, self._manifest.address(registry_name))
        except BadSkill:
            self._manifest = before
            raise
        old = self._lock.entries.get(name)
        if self._chosen.get(name, pin) != pin:
            raise UsageError(f"{name} was given twice, differently", "Choose one of them.")
        is_same = old and candidates.is_same(revision, old.pin) and old.pin.sha256 == pin.sha256
        self._chosen[name] = old.pin if old and is_same else pin
        namesakes = len(registry.skills(name)) > 1
        want = ManifestEntry(
            registry_name, constraint.parse(which), revision.location if namesakes else None
        )
        self._manifest = replace(self._manifest, skills=self._manifest.skills | {name: want})

    def _add_reference(self, wanted: Reference, source: Source | None) -> None:
        want, old = self._manifest.skills.get(wanted.name), self._lock.entries.get(wanted.name)
        if not (source or wanted.registry or wanted.folder):
            # An installed name keeps meaning the skill that it has meant here.
            known = want.registry if want else old and self._manifest.registry_at(old.pin.registry)
            source = self._manifest.source(known) if known else None
            wanted = wanted._replace(folder=want.folder if want else None)
        if wanted.registry:
            source = self._pool.named(wanted.registry)
        if source:
            self._check_not_taken(wanted.name, source)
        if want and want.which and not wanted.which:
            self._check_same_folder(wanted, want)
            events.note(f"{wanted.name} is held to {want.which}; {wanted.name}@latest lets it go")
            self._held.add(wanted.name)
            self._insisted.add(wanted.name)
            return
        registry, revision = self._pool.resolve(wanted, source)
        if not (wanted.which or want) and (caret := _caret(registry, revision, old)):
            wanted = wanted._replace(which=constraint.parse(caret))
            registry, revision = self._pool.resolve(wanted, registry.source)
        self.add(registry, revision, wanted.which)
        self._insisted.add(revision.name)

    def _check_same_folder(self, wanted: Reference, want: ManifestEntry) -> None:
        """Refuse a namesake in another folder, which a pinned skill must not silently stand for."""
        old, source = self._lock.entries.get(wanted.name), self._manifest.source(want.registry)
        if not (old and wanted.folder) or wanted.folder == want.folder:
            return
        registry, named = self._pool.find(wanted, source)
        if all(one.tree != old.pin.tree for one in registry.history(named)):
            raise Ambiguous(
                f"{wanted.name} is already installed from {old.pin.path}, and held to {want.which}",
                f"To switch to {named.location}, run `skillsync uninstall {wanted.name}` first.",
            )

    def _add_every_skill(self, source: Source) -> None:
        registry = self._pool.open(source)
        names = list(dict.fromkeys(skill.name for skill in registry.skills()))
        if not names:
            committed = "" if registry.is_plain_folder else "committed "
            raise NotFound(f"{source} holds no {committed}SKILL.md", "Check the path or URL.")
        for name in names:
            try:
                self.add(*self._pool.resolve(Reference(name), source))
            except (BadSkill, Ambiguous, Yanked) as error:
                if len(names) == 1:
                    raise
                told = Error(f"skipped {error.message}", error.hint)
                self.skipped.append(Problem(name, told, isinstance(error, NotDownloaded)))
        if len(names) == 1:
            self._insisted.update(names)

    def _subscribe(
        self, source: Source, folder: str | None = None, collection: str | None = None
    ) -> None:
        registry = self._pool.open(source, whole=not (folder or collection))
        if folder and not registry.skills(folder=folder):
            raise NotFound(f"{registry.name} has no skills under {folder}", "See `skillsync list`.")
        new = Subscription(self._registry_name(source), (), folder, collection)
        self._renewed.add(new.key)
        if all(one.key != new.key for one in self._manifest.subscriptions):
            subscriptions = (*self._manifest.subscriptions, new)
            self._manifest = replace(self._manifest, subscriptions=subscriptions)

    def _check_not_taken(self, name: str, source: Source) -> None:
        held = self._lock.entries.get(name)
        known = self._manifest.registry_at(held.pin.registry) if held else None
        if known is None and name in self._manifest.skills:
            known = self._manifest.skills[name].registry
        if known and self._manifest.source(known).identity != source.identity:
            raise Ambiguous(
                f"{name} is already installed from {self._manifest.address(known)}",
                f"To switch to {source}, run `skillsync uninstall {name}` first.",
            )

    def _registry_name(self, source: Source) -> str:
        """The manifest's name for `source`, which is added if need be."""
        listed = self._manifest.sources()
        for name, one in listed.items():
            if one.identity == source.identity:
                return name
        mine = self._pool.config
        name = mine.name_of(source) or ""
        if not name or name in listed:
            name = config.free_name(source, listed | mine.registries)
        registries = self._manifest.registries | {name: self._address(source)}
        self._manifest = replace(self._manifest, registries=registries)
        return name

    def _address(self, source: Source) -> str:
        workspace = self._workspace
        if source.path is None or workspace.is_global:
            return str(source)
        if source.path.resolve().is_relative_to(workspace.root):
            relative = os.path.relpath(source.path.resolve(), workspace.root)
            return str(replace(source, location="." if relative == "." else f"./{relative}"))
        events.warn(
            f"{source.location} exists only on this machine, so colleagues and CI cannot install "
            "from this manifest; `skillsync registry move NAME URL` shares a registry"
        )
        return str(source)


def _caret(registry: Registry, revision: Revision, old: LockEntry | None) -> str | None:
    """One that is here as a dependency keeps to the major version that its dependents need."""
    if not (old and old.is_dependency and old.pin.version):
        return compatible(registry, revision)
    from skillsync.skill import versions

    return versions.caret(old.pin.version)
