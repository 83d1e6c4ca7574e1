"""The dependencies between lock entries, which need no registry to read."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from skillsync.skill import requirements
from skillsync.skill.requirements import Requirement
from skillsync.workspace.state.lock_entry import LockEntry

Entries = Mapping[str, LockEntry]


def reached(entries: Entries, roots: Iterable[str] | None = None) -> set[str]:
    """Return the roots and all that they require. The default roots are the wanted skills."""
    if roots is None:
        roots = [name for name, entry in entries.items() if not entry.is_dependency]
    return requirements.reach(roots, lambda name: entries[name].requires if name in entries else ())


def users(entries: Entries, name: str) -> list[str]:
    """Return the wanted skills that require `name`, however indirectly."""
    wanted = (one for one, entry in entries.items() if not entry.is_dependency and one != name)
    return [one for one in wanted if name in reached(entries, [one])]


def requirements_on(lists: Iterable[Iterable[str]], name: str) -> list[Requirement]:
    """Return what several skills' lists of requirements ask of one skill."""
    parsed = (requirements.parse(written) for requires in lists for written in requires)
    return [requirement for requirement in parsed if requirement.name == name]


def updated_with(locked: Entries, now: Entries, names: Collection[str]) -> set[str]:
    """Return `names`, their dependencies, and any skill whose move by sync brought one of them."""
    moved = (n for n, one in now.items() if n not in locked or locked[n].requires != one.requires)
    roots = [*names, *(n for n in moved if not reached(now, [n]).isdisjoint(names))]
    below = (reached(now, roots) | reached(locked, roots)) & now.keys()
    return {*roots, *(name for name in below if now[name].is_dependency)}


def linked(*graphs: Entries) -> set[str]:
    """Return every skill that requires another, or is required."""
    return {n for one in graphs for n in reached(one, [p for p, e in one.items() if e.requires])}


def broken(entries: Entries) -> Iterator[tuple[str, Requirement]]:
    """Yield each requirement that is not met, with the skill that has it."""
    for name in sorted(reached(entries) & entries.keys()):
        for requirement in map(requirements.parse, entries[name].requires):
            found = entries.get(requirement.name)
            if found is None or not requirement.allows(found.pin.revision, found.pin.version):
                yield name, requirement


def faults(entries: Entries) -> dict[str, str]:
    """Return the missing and the unneeded dependencies, which a merge of two locks can leave."""
    orphans = dict.fromkeys(entries.keys() - reached(entries), "nothing requires it any more")
    return orphans | {n: f"the lock lacks its dependency {unmet}" for n, unmet in broken(entries)}
