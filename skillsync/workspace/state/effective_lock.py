"""The effective lock: the lock, with this machine's overrides and the known yanks applied."""

from collections.abc import Mapping
from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.registry import yanks
from skillsync.registry.config import Config
from skillsync.registry.yanks import KnownYanks
from skillsync.skill.pin import Pin
from skillsync.workspace.state import lock as locks
from skillsync.workspace.state import lock_graph, renaming
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Override
from skillsync.workspace.state.renaming import NewNames


class EffectiveLock(NamedTuple):
    pins: dict[str, Pin]
    overrides: dict[str, Override]
    """Those that still apply."""
    yanked: dict[str, str]
    """Why the lock's revision of a skill is withdrawn. It is in `pins` only when vendored."""
    damage: dict[str, str]
    unneeded: frozenset[str] = frozenset()
    """Locked skills that the overrides do without: dependencies, and former names."""


class YankLookup:
    """The known yanks of a workspace's registries, each read once."""

    def __init__(self, manifest: Manifest, config: Config) -> None:
        self._manifest = manifest
        self._config = config
        self.by_address: dict[str, KnownYanks] = {}

    def source(self, address: str) -> Source:
        return self._config.current(self._manifest.parse(address))

    def known(self, address: str) -> KnownYanks:
        if address not in self.by_address:
            self.by_address[address] = yanks.applying(self.source(address))
        return self.by_address[address]

    def reason(self, pin: Pin) -> str | None:
        yank = self.known(pin.registry).yanks.get((pin.name, pin.tree))
        return yank.explain(pin.label) if yank else None

    def damage(self) -> dict[str, str]:
        """Return why the yanks of a registry are unknown, for each where they are."""
        known = {name: self.known(one) for name, one in self._manifest.registries.items()}
        return {name: one.damage for name, one in known.items() if one.damage}


def compute(
    manifest: Manifest, lock: Lock, overrides: Mapping[str, Override], yank_lookup: YankLookup
) -> EffectiveLock:
    pins = {name: entry.pin for name, entry in lock.entries.items()}
    yanked = {name: why for name, pin in pins.items() if (why := yank_lookup.reason(pin))}
    valid = {
        name: one
        for name, one in overrides.items()
        if applies(one, manifest, lock, yanked=(one.replaces or name) in yanked)
        and not yank_lookup.reason(one.entry.pin)
    }
    unneeded = frozenset[str]()
    if valid and locks.has_dependencies(entries(lock, valid)):
        valid, unneeded = _consistent(lock, valid)
    if unneeded := unneeded.union(new_names(valid)):
        pins = {name: pin for name, pin in pins.items() if name not in unneeded}
        yanked = {name: why for name, why in yanked.items() if name not in unneeded}
    if not manifest.vendor:
        pins = {name: pin for name, pin in pins.items() if name not in yanked}
    pins |= {name: one.entry.pin for name, one in valid.items()}
    return EffectiveLock(pins, valid, yanked, yank_lookup.damage(), unneeded)


def entries(lock: Lock, overrides: Mapping[str, Override]) -> dict[str, LockEntry]:
    """Return the lock's entries, with the overrides in their place."""
    locked = renaming.in_lock(lock, new_names(overrides)).entries
    return locked | {name: one.entry for name, one in overrides.items()}


def new_names(overrides: Mapping[str, Override]) -> NewNames:
    """Return the new name of each skill that sync has installed under one."""
    return {one.replaces: name for name, one in overrides.items() if one.replaces}


def _consistent(
    lock: Lock, valid: dict[str, Override]
) -> tuple[dict[str, Override], frozenset[str]]:
    """Drop the overrides whose dependencies no longer fit, and return the rest and the unneeded.

    Skills that sync moved together lapse together.
    """
    while True:
        merged = entries(lock, valid)
        ends = {end for name, unmet in lock_graph.broken(merged) for end in (name, unmet.name)}
        lapsed = {name for name in ends if name in valid and not valid[name].forced}
        if not lapsed:
            unneeded = frozenset(merged.keys() - lock_graph.reached(merged))
            return {name: one for name, one in valid.items() if name not in unneeded}, unneeded
        valid = {name: one for name, one in valid.items() if name not in lapsed}


def applies(one: Override, manifest: Manifest, lock: Lock, *, yanked: bool) -> bool:
    """Return whether an override still holds. `yanked` says that the lock's revision is."""
    name = one.entry.pin.name
    if one.replaces in lock.entries or one.replaces in manifest.skills:
        if name in lock.entries or name in manifest.skills:
            return False
        names = new_names({name: one})
        manifest, lock = renaming.in_manifest(manifest, names), renaming.in_lock(lock, names)
    permitted = (yanked and not manifest.vendor) if one.forced else manifest.follow
    is_extra = one.entry.is_dependency and one.base is None
    return (
        (permitted or is_extra)
        and one.base == base_of(lock.entries.get(name))
        and locks.satisfies(one.entry, manifest)
    )


def base_of(entry: LockEntry | None) -> str | None:
    """Return the text by which an override knows the lock entry that it replaces."""
    return f"{entry.pin.commit}:{entry.pin.tree}" if entry else None
