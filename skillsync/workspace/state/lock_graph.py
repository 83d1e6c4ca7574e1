"""The graph of what is locked or stands in, which needs no registry to read."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from skillsync.skill import requirements
from skillsync.skill.requirements import Requirement

if TYPE_CHECKING:
    from skillsync.workspace.state.lock import LockEntry


def reached(entries: Mapping[str, "LockEntry"], roots: list[str] | None = None) -> set[str]:
    if roots is None:
        roots = [name for name, entry in entries.items() if not entry.is_dependency]
    return requirements.reach(roots, lambda name: entries[name].requires if name in entries else ())


def users(entries: Mapping[str, "LockEntry"], name: str) -> list[str]:
    """The wanted skills that lead to `name`."""
    wanted = (one for one, entry in entries.items() if not entry.is_dependency and one != name)
    return [one for one in wanted if name in reached(entries, [one])]


def updated_with(
    locked: Mapping[str, "LockEntry"], now: Mapping[str, "LockEntry"], names: Collection[str]
) -> set[str]:
    """Their dependencies, and any skill whose move by sync brought or moved one of them."""
    moved = (
        n for n, entry in now.items() if n not in locked or locked[n].requires != entry.requires
    )
    roots = [*names, *(n for n in moved if not reached(now, [n]).isdisjoint(names))]
    below = (reached(now, roots) | reached(locked, roots)) & now.keys()
    return {*roots, *(name for name in below if now[name].is_dependency)}


def linked(*graphs: Mapping[str, "LockEntry"]) -> set[str]:
    """Every skill that requires another, or is required."""
    return {n for one in graphs for n in reached(one, [p for p, e in one.items() if e.requires])}


def broken(entries: Mapping[str, "LockEntry"]) -> Iterator[tuple[str, Requirement]]:
    """Each need that is not met, with the skill that has it."""
    for name in sorted(reached(entries) & entries.keys()):
        for need in map(requirements.parse, entries[name].requires):
            found = entries.get(need.name)
            if found is None or not need.allows(found.pin.revision, found.pin.version):
                yield name, need


def faults(entries: Mapping[str, "LockEntry"]) -> dict[str, str]:
    """A merge of two locks can leave these."""
    orphans = dict.fromkeys(entries.keys() - reached(entries), "nothing requires it any more")
    return orphans | {n: f"the lock lacks its dependency {need}" for n, need in broken(entries)}
