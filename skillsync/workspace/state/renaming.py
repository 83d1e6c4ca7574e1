"""A manifest and a lock as they read once some skills go by their new names."""

from collections.abc import Mapping

from skillsync.skill import paths, requirements
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import Manifest

NewNames = Mapping[str, str]
"""The new name of each skill, by its former one."""


def with_both(given: frozenset[str], names: NewNames) -> frozenset[str]:
    """Return the given names, with the other name of each renamed skill among them."""
    return given.union(*(pair for pair in names.items() if not given.isdisjoint(pair)))


def in_manifest(manifest: Manifest, names: NewNames) -> Manifest:
    """Rename the entries. One that already has the new name stands.

    An entry loses its folder, which may have changed too. A renamed skill has no namesakes.
    """
    if not names:
        return manifest
    skills = manifest.skills
    renamed = {names[old]: skills[old]._replace(folder=None) for old in skills if old in names}
    kept = {name: entry for name, entry in skills.items() if name not in names}
    return manifest._replace(skills=renamed | kept)


def in_lock(lock: Lock, names: NewNames) -> Lock:
    """Rename the entries, and the requirements on them."""
    if not names:
        return lock
    entries = (in_entry(entry, names) for entry in lock.entries.values())
    return lock._replace(entries={entry.pin.name: entry for entry in entries})


def in_entry(entry: LockEntry, names: NewNames) -> LockEntry:
    requires = tuple(requirements.renamed(written, names) for written in entry.requires)
    entry, old = entry._replace(requires=requires), entry.pin.name
    if old not in names:
        return entry
    path, at, which = entry.requested.partition("@")
    if paths.base(path) == old:  # it has a manifest entry of its own
        entry = entry._replace(requested=f"{names[old]}{at}{which}")
    return entry._replace(pin=entry.pin._replace(name=names[old]))
