"""What a registry has to say of an installed revision: its roll-out, and its skill's retirement."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from skillsync.registry import cache
from skillsync.registry.rollouts.deprecations import Deprecation
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.state.manifest import Manifest

if TYPE_CHECKING:
    from skillsync.registry.read.registry import Registry


class Advisory(NamedTuple):
    unreleased: str | None = None
    """Why the revision itself has not gone to everyone, beginning with its label."""
    waiting: str | None = None
    """The same, of a later revision."""
    deprecation: Deprecation | None = None
    is_staged: bool = False

    @property
    def rollout(self) -> str | None:
        return "; ".join(filter(None, (self.unreleased, self.waiting))) or None

    def as_json(self) -> dict[str, object]:
        deprecated = self.deprecation and self.deprecation.as_json()
        return {"rollout": self.rollout, "deprecated": deprecated}


@cache.self_mending
def among(manifest: Manifest, pins: Collection[Pin]) -> dict[Pin, Advisory]:
    """Return the advisories on these revisions, as far as the cache has heard."""
    from skillsync.workspace.state import pools  # it loads the code for registries

    pool, found = pools.for_manifest(manifest, cached=True), dict[Pin, Advisory]()
    for name, source in manifest.sources().items():
        if source.has_history:
            with suppress(Error):  # nothing is known of a registry that is not in the cache
                own = [pin for pin in pins if manifest.is_at(name, pin.registry)]
                found.update(of(pool.open(source), own))
    return found


def of(registry: "Registry", pins: Collection[Pin]) -> Iterator[tuple[Pin, Advisory]]:
    """Yield each of one registry's revisions with its advisory."""
    rollouts = registry.rollouts
    if not (rollouts.may_hold_back or registry.deprecated):
        return
    from skillsync.registry.rollouts.stages import Stages  # most registries have nothing to say

    stages = Stages(registry)
    for pin in pins:
        same = registry.with_tree(pin.name, pin.tree)
        if not same:
            continue
        revision = next((one for one in same if one.commit == pin.commit), same[0])
        stage, later = stages.of(revision), stages.newest_waiting(revision)
        waiting = later and f"{later.label} {stages.of(later).reason}"
        # Only the history of its present name has a deprecation from after a rename.
        present = registry.with_tree(registry.current_name(pin.name), pin.tree)
        retired = registry.deprecation_of(present[0] if present else revision)
        own = stage.reason and f"{pin.label} {stage.reason}"
        yield pin, Advisory(own, waiting or rollouts.damage, retired, stage.name == "staged")
