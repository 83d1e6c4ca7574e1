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
    from skillsync.skill.checks.inspection import Inspection

_KEPT_BYTES = 64 << 20
_Key = tuple[str, str, str]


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
        self._inspected: dict[_Key, Inspection] = {}
        self._kept: dict[_Key, Package] = {}
        self._room = _KEPT_BYTES

    @cached_property
    def pool(self) -> "Pool":
        from skillsync.workspace.state import pools

        return pools.for_manifest(self._manifest, offline=self._offline, cached=self._cached)

    def pin(self, registry: "Registry", revision: "Revision", address: str) -> Pin:
        """Check a revision's files and hash them, keeping them for the install that follows."""
        registry.known.check()
        files, inspected = registry.take_read_ahead(revision) or (registry.package(revision), None)
        requires = revision.traits.without(self._manifest.without).requires
        requirements.check(f"{revision.name} {revision.label}", requires)
        listing = inspected.listing if inspected else package.listing(files)
        pin = revision.pin(address, package.digest(listing))
        self._admit(pin, files, listing, inspected)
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

    def gather(self, pins: Iterable[Pin]) -> None:
        """Bring several revisions into the cache at once, since they are about to be prefetched."""
        if needed := {pin: None for pin in pins if _key(pin) not in self._kept}:
            self.contents.gather(needed)
            self.contents.read_ahead([pin for pin in needed if _key(pin) not in self._inspected])

    def prefetch(self, pin: Pin) -> "Inspection":
        """Fetch and check a revision's files now, so that `load` cannot fail later."""
        if _key(pin) not in self._inspected:
            self.contents.gather([pin])
            if ready := self.contents.take_read_ahead(pin):
                self._admit(pin, ready[0], ready[1].listing, ready[1])
            else:
                self._admit(pin, *self.contents.load(pin), None)
        return self._inspected[_key(pin)]

    def load(self, pin: Pin) -> tuple[Package, Listing]:
        listing = self.prefetch(pin).listing
        if _key(pin) in self._kept:
            return self._kept[_key(pin)], listing
        self.contents.gather([pin])
        return self.contents.load(pin)

    def _admit(
        self, pin: Pin, files: Package, listing: Listing, inspected: "Inspection | None"
    ) -> None:
        """Screen a revision, and keep its inspection. Its files are kept while there is room."""
        from skillsync.skill.checks import inspection
        from skillsync.workspace.resolve import screening

        is_trusted = self._is_trusted(pin.registry)
        inspected = inspected or inspection.inspect(pin.name, files, listing, scan=not is_trusted)
        if not is_trusted:
            screening.check_untrusted(pin, inspected.findings, self.allowed)
        self._inspected[_key(pin)] = inspected
        self._room -= sum(file.size for file in listing.values())
        if self._room >= 0:
            self._kept[_key(pin)] = files

    def _is_trusted(self, address: str) -> bool:
        return self.pool.trusts(self.pool.config.current(self._manifest.parse(address)))

    @cached_property
    def contents(self) -> "LockedFiles":
        from skillsync.registry.read.locked_files import LockedFiles

        return LockedFiles(self.pool, self._manifest.base)


def _key(pin: Pin) -> _Key:
    # By tree as well, since sync approves a tree and a lock can pair it with any hash.
    return pin.name, pin.tree, pin.sha256
