"""Which revision each copy should be, from what is already known: the lock, sync's moves, yanks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from skillsync.git import source as sources
from skillsync.git.source import Source
from skillsync.registry import yanks
from skillsync.registry.config import Config
from skillsync.registry.yanks import KnownYanks
from skillsync.skill.pin import Pin
from skillsync.workspace.state import lock as locks
from skillsync.workspace.state.lock import Lock, LockEntry
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Override

if TYPE_CHECKING:
    from skillsync.workspace.resolve.fetcher import Fetcher
    from skillsync.workspace.state.workspace_state import WorkspaceState


class EffectiveLock(NamedTuple):
    pins: dict[str, Pin]
    overrides: dict[str, Override]
    """Those that still apply."""
    yanked: dict[str, str]
    """Why the lock's revision of a skill is withdrawn. It is in `pins` only when vendored."""
    damage: dict[str, str]
    unneeded: frozenset[str] = frozenset()
    """Locked dependencies that the revisions standing in do without."""


class YankLookup:
    """The known yanks of a workspace's registries, each read once."""

    def __init__(self, manifest: Manifest, config: Config) -> None:
        self._manifest = manifest
        self._config = config
        self._known: dict[str, KnownYanks] = {}

    def source(self, address: str) -> Source:
        return self._config.current(sources.parse(address, self._manifest.base))

    def known(self, address: str) -> KnownYanks:
        if address not in self._known:
            self._known[address] = yanks.applying(self.source(address))
        return self._known[address]

    def reason(self, pin: Pin) -> str | None:
        yank = self.known(pin.registry).yanks.get((pin.name, pin.tree))
        return yank.explain(pin.label) if yank else None

    def damage(self) -> dict[str, str]:
        """By registry, why its yanks are unknown."""
        known = {name: self.known(one) for name, one in self._manifest.registries.items()}
        return {name: one.damage for name, one in known.items() if one.damage}


def of(
    manifest: Manifest, lock: Lock, overrides: Mapping[str, Override], yank_lookup: YankLookup
) -> EffectiveLock:
    pins = {name: entry.pin for name, entry in lock.entries.items()}
    yanked = {name: why for name, pin in pins.items() if (why := yank_lookup.reason(pin))}
    valid = {
        name: one
        for name, one in overrides.items()
        if applies(one, manifest, lock, yanked=name in yanked) and not yank_lookup.reason(one.pin)
    }
    unneeded = frozenset[str]()
    if valid and locks.has_dependencies(entries(lock, valid)):
        valid, unneeded = _consistent(lock, valid)
        pins = {name: pin for name, pin in pins.items() if name not in unneeded}
        yanked = {name: why for name, why in yanked.items() if name not in unneeded}
    if not manifest.vendor:
        pins = {name: pin for name, pin in pins.items() if name not in yanked}
    pins |= {name: one.pin for name, one in valid.items()}
    return EffectiveLock(pins, valid, yanked, yank_lookup.damage(), unneeded)


def entries(lock: Lock, overrides: Mapping[str, Override]) -> dict[str, LockEntry]:
    standing = {
        n: LockEntry(one.pin, one.requested, {}, one.requires) for n, one in overrides.items()
    }
    return lock.entries | standing


def requirements(stored: "WorkspaceState", fetcher: "Fetcher", pin: Pin) -> tuple[str, ...]:
    for known in (stored.lock.entries.get(pin.name), stored.record.overrides.get(pin.name)):
        if known and known.pin.tree == pin.tree:
            return known.requires
    return fetcher.requires.get(pin.tree, ())


def _consistent(
    lock: Lock, valid: dict[str, Override]
) -> tuple[dict[str, Override], frozenset[str]]:
    """Skills that sync moved together lapse together."""
    from skillsync.workspace.state import lock_graph

    while True:
        merged = entries(lock, valid)
        ends = {end for name, need in lock_graph.broken(merged) for end in (name, need.name)}
        lapsed = {name for name in ends if name in valid and not valid[name].forced}
        if not lapsed:
            unneeded = frozenset(merged.keys() - lock_graph.reached(merged))
            return {name: one for name, one in valid.items() if name not in unneeded}, unneeded
        valid = {name: one for name, one in valid.items() if name not in lapsed}


def applies(one: Override, manifest: Manifest, lock: Lock, *, yanked: bool) -> bool:
    permitted = yanked and not manifest.vendor if one.forced else manifest.follow
    is_extra = one.requested == locks.DEPENDENCY and one.base is None
    return (
        (permitted or is_extra)
        and one.base == base_of(lock.entries.get(one.pin.name))
        and locks.satisfies(LockEntry(one.pin, one.requested, {}), manifest)
    )


def base_of(entry: LockEntry | None) -> str | None:
    return f"{entry.pin.commit}:{entry.pin.tree}" if entry else None
