"""Which installed skills are unpublished, renamed or hidden, as far as the cache has heard."""

from collections.abc import Collection
from contextlib import suppress

from skillsync.registry import cache
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, NotFound, NotShared
from skillsync.workspace.resolve.candidates import history_end
from skillsync.workspace.state import pools
from skillsync.workspace.state.manifest import Manifest, ManifestEntry


@cache.self_mending
def among(manifest: Manifest, pins: Collection[Pin]) -> dict[str, NotFound]:
    """Return, by name, what became of each such skill. No registry is asked."""
    pool, found = pools.for_manifest(manifest, cached=True), dict[str, NotFound]()
    for name, source in manifest.sources().items():
        if not source.has_history:
            continue
        with suppress(Error):  # nothing is known of a registry that is not in the cache
            registry = pool.open(source)
            gone = {end.name for end in registry.index.unpublished()}
            for pin in (one for one in pins if manifest.is_at(name, one.registry)):
                if registry.hides(pin):
                    found[pin.name] = NotShared("it", registry.name)
                elif pin.name in gone:
                    entry = manifest.skills.get(pin.name, ManifestEntry(name))
                    end = history_end(pool, source, entry.reference(pin.name), pin)
                    if end.tree is None:
                        found[pin.name] = NotFound(f"it {end.farewell}")
    return found
