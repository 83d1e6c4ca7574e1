"""Choosing one revision for each name, or saying who wants what."""

import graphlib
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from resolvelib import ResolutionImpossible, ResolutionTooDeep, Resolver

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph
from skillsync.registry.solver.graph import Dependency, GraphNode, Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.registry.solver.provider import OffersOf, Provider
from skillsync.skill.requirements import Requirement
from skillsync.support import words

_MOST_ROUNDS = 20_000
Banned = Mapping[tuple[str, str | None], str]
"""Why a name and tree may not be taken."""


def closure(registry: Registry, revision: Revision) -> dict[str, Revision]:
    """`revision` and all that it needs, for a skill that no lock decides."""
    node, offers = graph.of_revision(registry.name, revision), Offers(registry)
    nodes = solve(
        {node.name: Preference(node, None, "never", Requirement(node.name))}, lambda _: offers
    )
    return {name: n.origin for name, n in nodes.items() if isinstance(n.origin, Revision)}


def solve(
    slots: Mapping[str, Preference],
    offers: OffersOf,
    banned: Banned = MappingProxyType({}),
    waived: Collection[str] = (),
) -> dict[str, GraphNode]:
    """The wanted skills that need others, and those others. Needs of `waived` are passed over."""
    provider = Provider(slots, offers, banned, waived)
    roots = [
        Dependency(Requirement(name), slot.preferred.registry, None)
        for name, slot in slots.items()
        if slot.own and slot.preferred and slot.preferred.requires and name not in waived
    ]
    try:
        nodes = _resolve(provider, roots)
    except ResolutionImpossible as error:
        asks = [cause.requirement for cause in error.causes if not cause.requirement.itself]
        raise _conflict(provider, asks, slots, offers, banned) from None
    except ResolutionTooDeep:
        names = [root.need.name for root in roots]
        message = (
            f"the dependencies of {words.some(names)} were not solved in {_MOST_ROUNDS:,} steps"
        )
        raise Unsolvable(message, "Narrow their ranges.", names[0], names) from None
    edges = {
        name: [ask.need.name for ask in provider.get_dependencies(node) if not ask.itself]
        for name, node in nodes.items()
    }
    try:
        graphlib.TopologicalSorter(edges).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        message = f"these skills require each other in a cycle: {' -> '.join(cycle)}"
        raise provider.unmet(message, "Take one of those out.", cycle[0], cycle) from None
    return nodes


def _resolve(provider: Provider, roots: list[Dependency]) -> dict[str, GraphNode]:
    """resolvelib replaces a choice in place, which gives the newest revisions but is not exact.

    It forgets the needs of a choice that it may then keep, and keeps the limits of one that it
    drops. So a wrong answer, or none, gets a second search that only backtracks.
    """
    resolver, failure = Resolver(provider, provider), None
    try:
        nodes = resolver.resolve(roots, _MOST_ROUNDS).mapping
        if provider.is_solved(nodes):
            return dict(nodes)
    except ResolutionImpossible as error:
        failure = error
    provider.strict = True
    try:
        return dict(resolver.resolve(roots, _MOST_ROUNDS).mapping)
    except (ResolutionImpossible, ResolutionTooDeep) as error:
        raise failure or error from None


def _conflict(
    provider: Provider,
    causes: Sequence[Dependency],
    slots: Mapping[str, Preference],
    offers: OffersOf,
    banned: Banned,
) -> Unsolvable:
    first = next((ask for ask in causes if ask.by), causes[0])
    name = first.need.name
    # Each older revision that was tried asks again; the best one of each skill says enough.
    asks = list({a.by.name: a for a in reversed(causes) if a.by and a.need.name == name}.values())
    asks.sort(key=lambda ask: (ask.need.which is None, str(ask.by)))
    slot = slots.get(name)
    own = slot.preferred if slot and slot.own else None
    apart = len({ask.registry for ask in asks} | ({own.registry} if own else set())) > 1
    wants = [f"{ask.by} wants {f'{ask.registry}:' * apart}{ask.need}" for ask in asks]
    if slot and slot.own and own and (apart or slot.own.which):
        wants.append(f"the workspace wants {f'{own.registry}:' * apart}{slot.own}")
    elif slot and slot.moves == "never" and (fixed := slot.preferred or slot.held):
        wants.append(f"it has to be {fixed}")
    facts = [why for (other, _), why in banned.items() if other == name][:1]
    if not (facts or apart):
        facts = [_available(offers(first.registry), first)]
    return provider.unmet(
        f"no revision of {name} will do: {words.some(wants)}; {'; '.join(facts)}".rstrip("; "),
        f"See `skillsync log {name}`, and change one of those.",
        name,
        (ask.by.name for ask in asks if ask.by),
    )


def _available(offers: Offers | None, ask: Dependency) -> str:
    if offers is None:
        return f"nothing new can be taken from {ask.registry} now"
    history = offers.history(ask.need)
    if not history:
        return f"it is not in {ask.registry}" if history is None else "it is yanked or broken"
    labels = dict.fromkeys(revision.version or revision.label for revision in history)
    return f"{ask.registry} has {words.some(labels)}"
