"""Getting the exact files that a lock names, with as little network as will do."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.git.failures import FilterRefused, IsTeamServer, MissingRef, NoDefaultBranch
from skillsync.git.hosts import source_syntax
from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.registry import cache, contact
from skillsync.registry.read import large_files, snapshots
from skillsync.registry.read.pool import Pool, registry_for
from skillsync.registry.read.registry import Registry, full_mirror
from skillsync.skill import lfs_pointers, package, tree
from skillsync.skill.package import Listing, Package
from skillsync.skill.pin import Pin
from skillsync.support import events, preload, words
from skillsync.support.errors import BadSkill, Error, NotShared, RemoteError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.registry.read.read_ahead import Key, Result
    from skillsync.support.second_core import Ahead

_WORTH_READING_AHEAD = 8
_RELOCK = "Restore skillsync.lock from Git, or run `skillsync update {}` to lock it afresh."


class LockedFiles:
    def __init__(self, pool: Pool, base: Path) -> None:
        self._pool = pool
        self._base = base
        self._asked: set[str] = set()
        self._stores: dict[Pin, Objects] = {}
        self._ahead: Ahead[Key, Result] | None = None

    def gather(self, pins: Iterable[Pin]) -> None:
        by_registry: dict[str, list[Pin]] = {}
        for pin in (pin for pin in pins if pin not in self._stores):
            by_registry.setdefault(pin.registry, []).append(pin)
        for registry, group in by_registry.items():
            self._gather(source_syntax.parse(registry, self._base), group)

    def not_shared(self, written: Source, pins: Collection[Pin], *, ask: bool) -> dict[Pin, Error]:
        """Return why a team server keeps each such pin from this person.

        Unless told to `ask`, it is contacted only if the cache lacks one of them.
        """
        registry = self._on_server(written, pins, ask=ask)
        hidden = [pin for pin in pins if not _is_listed(registry, pin)]
        unheard = [pin for pin in hidden if registry.index.position(pin.commit or "") is None]
        if unheard and registry.offline:  # they may only be newer than the cache
            raise _not_cached(unheard)
        return {pin: _why_unlisted(registry, pin, pin in unheard) for pin in hidden}

    def _on_server(self, written: Source, pins: Collection[Pin], *, ask: bool) -> Registry:
        """Open a registry on a team server, from the cache alone if that has the pins."""
        if not (ask or self._pool.opened(written)):
            cached = registry_for(self._pool.reachable(written), "")
            with suppress(RemoteError):
                cached.recall()
                if all(_is_listed(cached, pin) for pin in pins):
                    return cached
        registry = self._pool.open(written)
        registry.await_commits({pin.commit for pin in pins if pin.commit and pin.revision})
        return registry

    def read_ahead(self, pins: Collection[Pin]) -> None:
        """Have another core start to read gathered pins, if they are many."""
        if len(pins) >= _WORTH_READING_AHEAD:
            from skillsync.registry.read.read_ahead import of_trees
            from skillsync.support.second_core import Ahead

            skills = [(self._stores[pin], (pin.tree, pin.name)) for pin in pins]
            self._ahead = Ahead(lambda: of_trees(skills))

    def take_read_ahead(self, pin: Pin) -> "Result | None":
        """Return a pin's files and their inspection, if they are ready and have its hash."""
        ready = self._ahead.take((pin.tree, pin.name)) if self._ahead else None
        return ready if ready and package.digest(ready[1].listing) == pin.sha256 else None

    def load(self, pin: Pin) -> tuple[Package, Listing]:
        """Return the files of a gathered pin, verified against its hash."""
        try:
            files = tree.load(self._stores[pin], pin.tree)
            listing = package.listing(files)
            # A lock can be of the pointers themselves, and keeps its bytes.
            if package.digest(listing) != pin.sha256:
                listing = lfs_pointers.real_listing(files)
                if package.digest(listing) != pin.sha256:
                    raise _mismatch(pin, "its files do not have the locked sha256")
                source = self._pool.reachable(source_syntax.parse(pin.registry, self._base))
                large = self._pool.large_files(source)
                files = large.resolve(files, lambda: self._lfs_settings(source, pin))
        except BadSkill as error:
            raise type(error)(f"{pin.name}: {error.message}", error.hint) from None
        return files, listing

    def ask_about_yanks(self, written: Source) -> None:
        """Bring the known yanks up to date, without downloading history that is not yet here."""
        source = self._pool.reachable(written)
        if source.identity in self._asked or self._pool.opened(written):
            return
        if not (source.has_history or source.path):  # a download has none
            return
        if source.server or full_mirror(source).exists() or source.tree or not source.has_history:
            self._pool.open(written)
            return
        try:
            self._fetch_snapshots(written, [])
        except IsTeamServer:
            self._pool.open(written)

    def _lfs_settings(self, source: Source, pin: Pin) -> bytes | None:
        objects = self._stores[pin]
        if source.server:
            return None
        if not (pin.commit and objects.has(pin.commit)):
            return self._pool.open(source).lfs_settings()
        node = objects.node(objects.commit(pin.commit).tree, lfs_pointers.SETTINGS)
        if node and node.kind == "file" and not objects.has(node.handle):
            with cache.locked(cache.folder(source)):
                snapshots.store(source).fetch_blobs([node.handle])
        return large_files.settings_at(objects, pin.commit)

    def _gather(self, written: Source, pins: list[Pin]) -> None:
        source = self._pool.reachable(written)
        self._pool.config.require_allowed(source)
        if not source.server:
            with suppress(IsTeamServer):
                self._gather_from_repository(written, pins)
                return
        self._gather_from_server(written, pins)

    def _gather_from_repository(self, written: Source, pins: list[Pin]) -> None:
        source = self._pool.reachable(written)
        full, partial = full_mirror(source), snapshots.store(source)
        pins = self._not_in(partial, self._not_in(full, pins, whole=True))
        offline = self._pool.cached or (self._pool.offline and not source.path)
        if pins and offline and not full.exists() and (source.has_history or not source.path):
            raise _not_cached(pins)
        if pins and (full.exists() or not source.has_history or source.tree):
            if self._pool.open(written).source.server:
                raise IsTeamServer(source)
            pins = self._not_in(full, pins, whole=True)
        if pins and source.has_history and not offline:
            self._fetch_snapshots(written, pins)
            pins = [pin for pin in pins if pin not in self._stores]
        for pin in pins:
            self._find_by_content(written, pin)

    def _gather_from_server(self, written: Source, pins: list[Pin]) -> None:
        for error in self.not_shared(written, pins, ask=False).values():
            raise error
        objects = _objects(full_mirror(self._pool.reachable(written)))
        self._stores |= dict.fromkeys(pins, objects)

    def _not_in(self, mirror: Mirror, pins: list[Pin], *, whole: bool = False) -> list[Pin]:
        """Note which pins `mirror` holds, and return the others."""
        if not pins or not mirror.exists():
            return pins
        objects, missing = _objects(mirror), []
        has_all = whole and not mirror.is_partial
        for pin in pins:
            if _holds(objects, pin, whole=whole) and (has_all or not _missing_blobs(objects, pin)):
                self._stores[pin] = objects
            else:
                missing.append(pin)
        return missing

    def _fetch_snapshots(self, written: Source, pins: list[Pin]) -> None:
        source = self._pool.reachable(written)
        self._pool.check_redirect(source)
        held: dict[Pin, Objects] = {}

        def lacking(objects: "Objects") -> set[str]:
            held.update((pin, objects) for pin in pins if _holds(objects, pin))
            if held:
                preload.expect("skillsync.skill.checks.inspection")
            return {blob for pin in held for blob in _missing_blobs(objects, pin)}

        try:
            if not snapshots.fetch(source, {pin.commit for pin in pins if pin.commit}, lacking):
                self._pool.open(written)
            self._stores |= held
        except (MissingRef, FilterRefused):
            # The host serves only whole branches, or a commit is gone.
            self._pool.open(written)
        self._asked.add(source.identity)
        contact.answered(source)
        if source.branch:
            with suppress(NoDefaultBranch):
                if source.folder and full_mirror(source).exists():
                    self._pool.open_default_branch(written)
                else:
                    self.ask_about_yanks(written.whole)

    def _find_by_content(self, source: Source, pin: Pin) -> None:
        registry = self._pool.open(source)
        if not _holds(registry.objects, pin, whole=True):
            if not _is_listed(registry, pin):
                if registry.offline:
                    raise _not_cached([pin])
                cause = "history was rewritten" if registry.has_history else "it has changed"
                now = registry.index.at(pin.path)
                if now and now.problem and not registry.has_history:
                    cause = now.problem.rstrip(".")
                raise Error(
                    f"{registry.name} no longer holds the locked {pin.name} {pin.label}: "
                    f"{cause}, or the lock is wrong",
                    _RELOCK.format(pin.name),
                )
            events.warn(
                f"{registry.name} no longer has the commit locked for {pin.name}, but has the same "
                f"files; `skillsync update {pin.name}` records their new commit"
            )
        registry.objects.need_files(pin.tree)
        self._stores[pin] = registry.objects


def _objects(mirror: Mirror) -> "Objects":
    from skillsync.git.objects import Objects

    return Objects(mirror.path)


def _is_listed(registry: Registry, pin: Pin) -> bool:
    return any(known.tree == pin.tree for known in registry.index.revisions(pin.name))


def _why_unlisted(registry: Registry, pin: Pin, is_off_branch: bool) -> Error:
    if is_off_branch and not registry.hides(pin):
        return Error(
            f"the locked {pin.name} {pin.label} is not on the branch that {registry.source.label} "
            "serves: history was rewritten, or it is on another branch",
            _RELOCK.format(pin.name),
        )
    return NotShared(f"{pin.name} {pin.label}", registry.name)


def _not_cached(pins: list[Pin]) -> RemoteError:
    missing = words.some(f"{pin.name} {pin.label}" for pin in pins)
    return RemoteError(f"the cache does not hold {missing}", "Try again with the network.")


def _holds(objects: "Objects", pin: Pin, *, whole: bool = False) -> bool:
    if not objects.has(pin.commit or pin.tree):
        return False
    if pin.commit:
        if objects.peel(pin.commit)[1:] != ("commit", pin.commit):
            raise _mismatch(pin, f"{pin.commit[:7]} is not a commit")
        from skillsync.registry.read import links

        root = objects.commit(pin.commit).tree
        node = objects.node(root, pin.path)
        if node and node.handle == pin.tree:
            return True
        if not whole and node and node.kind == "folder" and objects.contents(node.handle).links:
            return False  # a snapshot lacks the links' text
        if not links.holds(objects, root, pin.path, pin.tree):
            raise _mismatch(pin, f"commit {pin.commit[:7]} does not hold that tree at {pin.path}")
    return True


def _missing_blobs(objects: "Objects", pin: Pin) -> list[str]:
    leaves = objects.leaves(pin.tree).values()
    return [n.handle for n in leaves if n.kind != "submodule" and not objects.has(n.handle)]


def _mismatch(pin: Pin, cause: str) -> Error:
    return Error(
        f"the lock's entry for {pin.name} does not match the registry: {cause}",
        _RELOCK.format(pin.name),
    )
