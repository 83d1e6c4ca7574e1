"""The graph of what is locked or stands in, which needs no registry to read."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from skillsync.skill import needs
from skillsync.skill.needs import Need

if TYPE_CHECKING:
    from skillsync.workspace.lock import Entry


def reached(entries: Mapping[str, "Entry"], roots: list[str] | None = None) -> set[str]:
    if roots is None:
        roots = [name for name, entry in entries.items() if not entry.is_dependency]
    return needs.reach(roots, lambda name: entries[name].requires if name in entries else ())


def broken(entries: Mapping[str, "Entry"]) -> Iterator[tuple[str, Need]]:
    """Each need that is not met, with the skill that has it."""
    for name in sorted(reached(entries) & entries.keys()):
        for need in map(needs.parse, entries[name].requires):
            found = entries.get(need.name)
            if found is None or not need.allows(found.pin.revision, found.pin.version):
                yield name, need


def faults(entries: Mapping[str, "Entry"]) -> dict[str, str]:
    """A merge of two locks can leave these."""
    orphans = dict.fromkeys(entries.keys() - reached(entries), "nothing requires it any more")
    return orphans | {n: f"the lock lacks its dependency {need}" for n, need in broken(entries)}
