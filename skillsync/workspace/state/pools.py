"""The registries that a command in a workspace can see."""

from skillsync.git.source import Source
from skillsync.registry.read.pool import Pool
from skillsync.workspace.state import location, lock
from skillsync.workspace.state.manifest import Manifest


def for_manifest(
    manifest: Manifest, *, offline: bool = False, stale_ok: bool = False, cached: bool = False
) -> Pool:
    """Return a pool of the user's registries and the manifest's.

    On a fresh machine, only the lock can tell a registry that has lost everything from a new one.
    """

    def is_locked(source: Source) -> bool:
        names = [n for n, one in manifest.sources().items() if one.identity == source.identity]
        entries = lock.load(manifest.base / location.LOCK, merging=manifest).entries.values()
        return any(manifest.is_at(name, e.pin.registry) for name in names for e in entries)

    return Pool(
        manifest.sources(), offline=offline, stale_ok=stale_ok, cached=cached, had_skills=is_locked
    )
