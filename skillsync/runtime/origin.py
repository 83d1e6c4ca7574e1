"""Telling a skill from its namesakes in one registry, in a way that outlasts a move."""

from skillsync.registry.read.pool import Pool
from skillsync.runtime import store
from skillsync.runtime.unit import Unit
from skillsync.support.errors import RemoteError


def of(pool: Pool, unit: Unit) -> str:
    """The folder in which the skill was first published."""
    try:
        registry = pool.open(unit.source)
    except RemoteError:
        # Without the history, state under another folder could be its own or a namesake's.
        kept = (one for one in store.slots(unit.name) if one.registry == unit.source.repository)
        if any(one.origin != unit.path for one in kept):
            raise
        return unit.path
    there = [one for one in registry.index.revisions(unit.name) if one.path == unit.path]
    # A proposal is no revision, but stands where its skill does.
    placed = (one for one in registry.index.placed(unit.name) if one.location == unit.path)
    own = next((one for one in there if one.tree == unit.tree), None) or next(placed, None)
    return registry.history(own)[-1].path if own else unit.path
