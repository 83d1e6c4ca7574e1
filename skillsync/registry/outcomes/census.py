"""What the team's machines have reported: who holds which revision, and who loads which skill."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from skillsync.registry.outcomes import ledger, sheet, team
from skillsync.registry.outcomes.report import Loads
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import clock
from skillsync.support.formats import Table

MACHINE_LISTS = ("holders", "reporters", "without_inventory")
"""The fields of `Holdings` that list machines."""


class Holder(NamedTuple):
    """One machine, and the revision that it holds."""

    person: str | None
    """None where a team server does not tell this reader."""
    machine: str | None
    tree: str = ""
    seen: int = 0
    """When it last reported."""

    def as_json(self) -> dict[str, Any]:
        return {
            "person": self.person,
            "machine": self.machine,
            "seen": clock.format_time(self.seen),
        }


class Holdings(NamedTuple):
    holders: Sequence[Holder] = ()
    reporters: Sequence[Holder] = ()
    """Every machine that reports an inventory, whatever it holds."""
    without_inventory: Sequence[Holder] = ()
    """The other machines, with each revision of which they have recorded an outcome."""
    skipped: Sequence[str] = ()
    """A sentence for each machine whose report cannot be read."""


class Usage(NamedTuple):
    loads: int = 0
    people: int = 0
    """How many have loaded it, or recorded an outcome of it."""
    last: int | None = None
    """When it was last loaded."""
    machines: int = 0
    """How many report that they hold it."""

    def as_json(self) -> dict[str, Any]:
        last = clock.format_time(self.last) if self.last else None
        return {"loads": self.loads, "people": self.people, "last_used": last}


def holdings(registry: Registry, last: Revision) -> Holdings:
    """Return the machines that hold a skill. `last` is the end of its history."""
    if registry.source.server:
        told = _ask(registry, "outcomes/holders", name=last.name, position=last.position)
        machines = {key: [_holder(one) for one in told.tables(key)] for key in MACHINE_LISTS}
        return Holdings(**machines, skipped=told.strings("skipped"))
    source, foreign = registry.source, registry.foreign_trees(last)

    def of_this_skill(rows: Iterable[tuple[Any, ...]]) -> list[Holder]:
        found = {Holder(sheet.owner(ref), sheet.machine(ref), *rest) for ref, *rest in rows}
        return sorted(one for one in found if one.tree not in foreign)

    return Holdings(
        of_this_skill(team.holdings(source, last.names)),
        of_this_skill((ref, "", seen) for ref, seen in team.reporters(source)),
        of_this_skill(team.used_without_inventory(source, last.names)),
        [f"skipped the report on {ref}: {why}" for ref, why in team.damage(source).items()],
    )


def usage(registry: Registry, names: Collection[str] | None = None) -> dict[str, Usage]:
    """Return the use of each skill by its present name, with this machine's unshared loads.

    `names` are all that one skill has had, if no other matters.
    """
    found = _from_server(registry) if registry.source.server else _shared(registry, names)
    for name, unshared in ledger.load(registry.source).unshared_loads().items():
        name = registry.current_name(name)
        known = found.get(name, Usage())
        found[name] = known._replace(
            loads=known.loads + unshared.times,
            people=known.people or 1,
            last=max(known.last or 0, unshared.last),
        )
    return found


def _shared(registry: Registry, names: Collection[str] | None) -> dict[str, Usage]:
    source, present = registry.source, cache(registry.current_name)
    people: dict[str, set[str]] = defaultdict(set)
    machines: dict[str, set[str]] = defaultdict(set)
    # A machine whose email has changed has its loads on two refs.
    loads: dict[str, dict[tuple[str, str], Loads]] = defaultdict(dict)
    for ref, name in team.refs_with("counts", source, names):
        people[present(name)].add(sheet.owner(ref))
    for ref, name in team.refs_with("holdings", source, names):
        machines[present(name)].add(ref)
    for ref, name, counted in team.loads(source, names):
        people[present(name)].add(sheet.owner(ref))
        of_skill, key = loads[present(name)], (sheet.machine(ref), name)
        of_skill[key] = max(counted, of_skill.get(key, counted))
    return {
        name: Usage(
            sum(one.times for one in loads[name].values()),
            len(people[name]),
            max((one.last for one in loads[name].values()), default=None),
            len(machines[name]),
        )
        for name in people.keys() | machines.keys()
    }


def _from_server(registry: Registry) -> dict[str, Usage]:
    told = _ask(registry, "outcomes/usage").table("usage")
    return {name: _usage(told.table(name)) for name in told.data}


def _usage(table: Table) -> Usage:
    loads, people, machines = (table.need(key, int) for key in ("loads", "people", "machines"))
    return Usage(loads, people, table.get("last", int), machines)


def _holder(table: Table) -> Holder:
    person, machine = table.get("person", str), table.get("machine", str)
    return Holder(person, machine, table.need("tree", str), table.need("seen", int))


def _ask(registry: Registry, route: str, **question: Any) -> Table:
    from skillsync.registry.remote.client import Client

    return Client(registry.source).ask(route, after=registry.tip, **question)
