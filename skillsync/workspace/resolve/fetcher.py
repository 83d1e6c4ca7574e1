"""Getting the files of revisions, checked, from a workspace's registries.

The code for registries is imported on first use, so an install with nothing to do loads none.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from skillsync.git.source import Source
from skillsync.skill import package, requirements
from skillsync.skill.package import Listing, Package
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.state.manifest import Manifest

if TYPE_CHECKING:
    from skillsync.registry.read.locked_files import LockedFiles
    from skillsync.registry.read.pool import Pool
    from skillsync.registry.read.registry import Registry
    from skillsync.registry.revision import Revision

_KEPT_BYTES = 64 << 20


class Fetcher:
    def __init__(
        self,
        manifest: Manifest,
        *,
        offline: bool,
        cached: bool = False,
        allowed: tuple[str, ...] = (),
    ) -> None:
        """`allowed` are the findings that this user has accepted."""
        self.allowed = allowed
        self._manifest = manifest
        self._offline = offline
        self._cached = cached
        # By tree as well, since sync approves a tree and a lock can pair it with any hash.
        self._kept: dict[tuple[str, str], tuple[Package, Listing]] = {}
        self._room = _KEPT_BYTES

    @cached_property
    def pool(self) -> "Pool":
        from skillsync.workspace.state import pools

        return pools.for_manifest(self._manifest, offline=self._offline, cached=self._cached)

    def pin(self, registry: "Registry", revision: "Revision", address: str) -> Pin:
        """Check a revision's files and hash them, keeping them for the install that follows."""
        registry.known.check()
        files = registry.package(revision)
        requires = revision.traits.without(self._manifest.without).requires
        requirements.check(f"{revision.name} {revision.label}", requires)
        listing = package.listing(files)
        pin = revision.pin(address, package.digest(listing))
        self._screen(pin, files)
        self._keep(pin, files, listing)
        return pin

    def opened(self, source: Source) -> "Registry | None":
        return self.pool.opened(source) if "pool" in vars(self) else None

    def names_of(self, pin: Pin) -> set[str]:
        """Return every name that a skill has had, as far as its registry can be read."""
        try:
            registry = self.pool.open(self._manifest.parse(pin.registry))
        except Error:
            return {pin.name}
        skills = registry.skills(registry.current_name(pin.name))
        return {pin.name, *(name for skill in skills for name in skill.names)}

    def prefetch(self, pin: Pin) -> None:
        """Fetch and check a revision's files now, so that `load` cannot fail later."""
        if _key(pin) not in self._kept:
            self.gather([pin])
            self._keep(pin, *self.load(pin))

    def gather(self, pins: Iterable[Pin]) -> None:
        """Bring several revisions into the cache at once."""
        if needed := {pin: None for pin in pins if _key(pin) not in self._kept}:
            self.contents.gather(needed)

    def load(self, pin: Pin) -> tuple[Package, Listing]:
        if kept := self._kept.get(_key(pin)):
            return kept
        files, listing = self.contents.load(pin)
        self._screen(pin, files)
        return files, listing

    def prefetched(self, pin: Pin) -> Package:
        """Return the files of a revision that has been fetched and checked already."""
        return (self._kept.get(_key(pin)) or self.contents.load(pin))[0]

    def _screen(self, pin: Pin, files: Package) -> None:
        source = self.pool.config.current(self._manifest.parse(pin.registry))
        if not self.pool.trusts(source):
            from skillsync.workspace.resolve import screening

            screening.check_untrusted(pin, files, self.allowed)

    def _keep(self, pin: Pin, files: Package, listing: Listing) -> None:
        self._room -= sum(file.size for file in listing.values())
        if self._room >= 0:
            self._kept[_key(pin)] = files, listing

    @cached_property
    def contents(self) -> "LockedFiles":
        from skillsync.registry.read.locked_files import LockedFiles

        return LockedFiles(self.pool, self._manifest.base)


def _key(pin: Pin) -> tuple[str, str]:
    return pin.tree, pin.sha256
