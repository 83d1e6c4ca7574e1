"""The registries that a command in a workspace can see."""

from functools import cache

from skillsync.git.source import Source
from skillsync.registry.read.layout import Preferences
from skillsync.registry.read.pool import Pool
from skillsync.skill.pin import Pin
from skillsync.workspace.state import location, lock, targets
from skillsync.workspace.state.manifest import Manifest


def for_manifest(
    manifest: Manifest, *, offline: bool = False, stale_ok: bool = False, cached: bool = False
) -> Pool:
    """Return a pool of the user's registries and the manifest's.

    The lock tells which of several namesakes is meant here. On a fresh machine, it is also all
    that can tell a registry that has lost everything from a new one.
    """

    @cache
    def locked(source: Source) -> dict[str, Pin]:
        names = [n for n, one in manifest.sources().items() if one.identity == source.identity]
        if not names:
            return {}
        entries = lock.load(manifest.base / location.LOCK, merging=manifest).entries.values()
        pins = (entry.pin for entry in entries)
        return {p.name: p for p in pins if any(manifest.is_at(n, p.registry) for n in names)}

    agents = targets.agents_of(manifest.targets)
    return Pool(
        manifest.sources(),
        offline=offline,
        stale_ok=stale_ok,
        cached=cached,
        had_skills=lambda source: bool(locked(source)),
        preferences=lambda source: Preferences(agents, lambda name: locked(source).get(name)),
    )
