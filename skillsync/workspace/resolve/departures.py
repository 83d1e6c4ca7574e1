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
        with suppress(Error):  # nothing is known of a registry that is not in the cache
            gone = (
                {end.name for end in pool.open(source).index.unpublished()}
                if source.has_history
                else ()
            )
            for pin in pins:
                if not manifest.is_at(name, pin.registry):
                    continue
                if source.has_history and (registry := pool.open(source)).hides(pin):
                    found[pin.name] = NotShared("it", registry.name)
                elif pin.name in gone:
                    reference = manifest.skills.get(pin.name, ManifestEntry(name)).reference(
                        pin.name
                    )
                    end = history_end(pool, source, reference, pin)
                    if end.tree is None:
                        found[pin.name] = NotFound(f"it {end.farewell}")
    return found
