"""Turning what `install` was given into manifest entries."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.registry.finding import elsewhere
from skillsync.registry.finding.ambiguity import Ambiguous, only_one
from skillsync.registry.read.pool import Found
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import constraint, reference
from skillsync.skill.reference import Reference
from skillsync.support import events, preload
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.workspace.driver import problems, remarks
from skillsync.workspace.driver.job import Job
from skillsync.workspace.resolve.candidates import Candidates
from skillsync.workspace.resolve.request import InstallRequest, Problem
from skillsync.workspace.state import location
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription

_NEXT_STEPS = (
    *("resolve.resolver", "resolve.screening", "driver.misses"),
    *("state.manifest_writer", "disk.apply"),
)


class Additions:
    """Finds which skill each argument means. Which revision it gets is for the resolver."""

    def __init__(self, job: Job) -> None:
        preload.expect(*(f"skillsync.workspace.{module}" for module in _NEXT_STEPS))
        preload.expect("skillsync.registry.marketplace.manifests")
        self.skipped: list[Problem] = []
        self._job = job
        self._workspace = job.stored.workspace
        self._manifest = job.request.manifest
        self._lock = job.request.lock
        self._pool = job.fetcher.pool
        self._added: dict[str, Revision | None] = {}
        self._constrained: set[str] = set()
        self._renewed: set[Subscription] = set()
        self._required: set[str] = set()
        self._by_folder: set[str] = set()

    def request(self) -> InstallRequest:
        return self._job.request._replace(
            manifest=self._manifest,
            only=frozenset({*self._added, *self._constrained}),
            upgrade=frozenset(self._constrained),
            renewed=frozenset(self._renewed),
            added=self._added,
            by_folder=frozenset(self._by_folder),
            required=frozenset(self._required),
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
        places = [text for text in typed if source_syntax.looks_like_source(text)]
        others = [text for text in typed if text not in places]
        named = [reference.parse_wildcard(text) or reference.parse(text) for text in others]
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
        if source and not (typed or collections or everything):
            self._add_picked(source)
            return
        whole = [self._pool.source(place) for place in places]
        if not (typed or collections):
            whole.append(source or self._pool.default())
        for place in whole:
            if everything:
                self._subscribe(place)
            else:
                self._add_every_skill(place)

    def add(self, registry: Registry, skill: Revision, which: str | None = None) -> None:
        """Give a skill a manifest entry. `skill` is the end of its history, or off the branch."""
        name, source = skill.name, registry.source
        self._check_not_taken(name, source)
        folder = registry.folder_to_name(skill)
        entry = ManifestEntry(self._registry_name(source), constraint.parse(which), folder)
        if name in self._added and self._manifest.skills[name] != entry:
            raise UsageError(f"{name} was given twice, differently", "Choose one of them.")
        self._added[name] = skill if skill.id else None
        self._manifest = self._manifest._replace(skills=self._manifest.skills | {name: entry})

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
            advice = f"install {wanted.name}@latest to remove the limit"
            events.note(f"{wanted.name} is limited to {want.which}; {advice}")
            self._constrained.add(wanted.name)
            self._required.add(wanted.name)
            return
        registry, skill = self._find(wanted, source)
        which = wanted.which if wanted.which or want else self._default_range(registry, skill, old)
        self.add(registry, skill, which)
        self._required.add(skill.name)
        if wanted.folder:
            self._by_folder.add(skill.name)

    def _find(self, wanted: Reference, source: Source | None) -> Found:
        try:
            return self._pool.find(wanted, source)
        except NotFound:
            return self._pool.resolve(wanted, source)  # it may be on another branch, or in a tag

    def _default_range(
        self, registry: Registry, skill: Revision, old: LockEntry | None
    ) -> str | None:
        """Return the range that a bare name stands for. A dependency keeps its major version."""
        label = old.pin.version if old and old.is_dependency else None
        if label is None:
            wanted, current = Reference(skill.name), old.pin if old else None
            candidates = Candidates(self._job.policy, self._pool, registry.source, wanted, current)
            label = candidates.latest_release(skill).version
        if label is None:
            return None
        from skillsync.skill import versions  # plain skills never load its library

        return versions.caret(label)

    def _check_same_folder(self, wanted: Reference, want: ManifestEntry) -> None:
        """Refuse a namesake in another folder, which a pinned skill must not silently stand for."""
        old, source = self._lock.entries.get(wanted.name), self._manifest.source(want.registry)
        if not (old and wanted.folder) or wanted.folder == want.folder:
            return
        registry, named = self._pool.find(wanted, source)
        if all(one.tree != old.pin.tree for one in registry.history(named)):
            raise Ambiguous(
                f"{wanted.name} is already installed from {old.pin.path}, as @{want.which}",
                f"To switch to {named.location}, run `skillsync uninstall {wanted.name}` first.",
            )

    def _add_picked(self, source: Source) -> None:
        """Add the skills that a person picks from a source, or with nobody to ask, all of them."""
        registry, listener = self._pool.open(source), events.listener()
        offered = _by_reference(registry)
        if len(offered) < 2 or not listener.interactive:
            self._add_every_skill(source)
            return
        choices = {
            text: ("(installed) " if skill.name in self._lock.entries else "") + skill.description
            for text, skill in offered.items()
        }
        picked = listener.pick(f"{registry.name} has {len(offered)} skills.", choices)
        if not picked:
            raise Error("no skill was picked, so nothing was installed")
        for text in picked:
            self._add_reference(reference.parse(text), source)

    def _add_every_skill(self, source: Source) -> None:
        registry = self._pool.open(source)
        # The address of a single skill asks for it as a name would.
        every = registry.skills()
        offered = every if len(every) == 1 else registry.on_offer()
        by_name = {name: list(group) for name, group in groupby(offered, lambda one: one.name)}
        names = list(by_name)
        left_out = remarks.left_out(registry, None, offered)
        if not names:
            committed = "committed " if registry.has_history else ""
            what = "nothing to install unasked" if every else f"no {committed}SKILL.md"
            raise NotFound(f"{source} holds {what}", " ".join(left_out) or "Check the path or URL.")
        for sentence in left_out:
            events.note(sentence)
        for name, namesakes in by_name.items():
            try:
                self.add(registry, only_one(registry, namesakes))
            except Ambiguous as error:
                if len(names) == 1:
                    raise
                self.skipped.append(problems.skipped(name, error))
        if len(names) == 1:
            self._required.update(names)

    def _subscribe(
        self, source: Source, folder: str | None = None, collection: str | None = None
    ) -> None:
        registry = self._pool.open(source, whole=not (folder or collection))
        if folder and not registry.skills(folder=folder):
            hint = elsewhere.submodules(registry, folder) or "See `skillsync list`."
            raise NotFound(f"{registry.name} has no skills under {folder}", hint)
        new = Subscription(self._registry_name(source), (), folder, collection)
        listed = self._manifest.subscriptions
        known = next((one for one in listed if one.key == new.key), None)
        self._renewed.add(known or new)
        if known is None:
            self._manifest = self._manifest._replace(subscriptions=(*listed, new))

    def _check_not_taken(self, name: str, source: Source) -> None:
        held = self._lock.entries.get(name)
        known = self._manifest.registry_at(held.pin.registry) if held else None
        if known is None and name in self._manifest.skills:
            known = self._manifest.skills[name].registry
        if known and not self._is_same(self._manifest.source(known), source):
            raise Ambiguous(
                f"{name} is already installed from {self._manifest.address(known)}",
                f"To switch to {source}, run `skillsync uninstall {name}` first.",
            )

    def _registry_name(self, source: Source) -> str:
        """Return the manifest's name for a source, adding the source if need be."""
        listed = self._manifest.sources()
        for name, one in listed.items():
            if self._is_same(one, source):
                return name
        mine = self._pool.config
        name = mine.name_of(source) or ""
        if not name or name in listed:
            name = config.free_name(source, listed | mine.registries)
        registries = self._manifest.registries | {name: self._address(source)}
        self._manifest = self._manifest._replace(registries=registries)
        return name

    def _is_same(self, one: Source, other: Source) -> bool:
        """Return whether two sources are one, as a repository and its team server are."""
        current = self._pool.config.current
        return current(one).identity == current(other).identity

    def _address(self, source: Source) -> str:
        workspace = self._workspace
        if source.path is None:
            return str(source)
        if workspace.is_global:
            return str(_from_home(source, source.path))
        # Every clone has what lies elsewhere in the same checkout, as in a monorepo.
        checkout = location.checkout_around(workspace.root) or workspace.root
        if source.path.resolve().is_relative_to(checkout):
            relative = Path(os.path.relpath(source.path.resolve(), workspace.root)).as_posix()
            is_plain = relative.partition("/")[0] in (".", "..")
            return str(replace(source, location=relative if is_plain else f"./{relative}"))
        way = "`skillsync registry move NAME URL` shares a registry"
        events.warn(
            f"{source.location} exists only on this machine, so colleagues and CI cannot install "
            f"from this manifest; {way if source.has_history else 'keep it in the project instead'}"
        )
        return str(source)


def _by_reference(registry: Registry) -> dict[str, Revision]:
    """Return the usable skills on offer, by name. Namesakes that tie go by their folders too."""
    found = {}
    for name, group in groupby(registry.on_offer(), lambda one: one.name):
        meant = [skill for skill in registry.meant(list(group)) if not skill.problem]
        for skill in meant:
            found[reference.for_place(skill.location, name) if len(meant) > 1 else name] = skill
    return found


def _from_home(source: Source, path: Path) -> Source:
    """Spell a source below the home folder with `~`, so that the manifest suits any machine."""
    for home in (Path.home(), Path.home().resolve()):
        if path.is_relative_to(home):
            return replace(source, location=Path("~", path.relative_to(home)).as_posix())
    return source
