"""Choosing one revision for each name, or saying who wants what."""

import graphlib
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from resolvelib import ResolutionImpossible, ResolutionTooDeep, Resolver

from skillsync.registry.read.registry import Registry
from skillsync.registry.read.which import Objection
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


def closure(
    registry: Registry, revision: Revision, objection: Objection = lambda one: None
) -> dict[str, Revision]:
    """Return `revision` and all that it requires, for a skill that no lock decides."""
    offers = Offers(registry, objection=objection)
    node = graph.of_revision(registry.name, offers.programs.taken_from(revision))
    root = Preference(node, None, "never", Requirement(node.name))
    nodes = {node.name: node} | solve({node.name: root}, lambda _: offers)
    return {name: n.origin for name, n in nodes.items() if isinstance(n.origin, Revision)}


def solve(
    preferences: Mapping[str, Preference],
    offers: OffersOf,
    banned: Banned = MappingProxyType({}),
    waived: Collection[str] = (),
) -> dict[str, GraphNode]:
    """Return a node for each wanted skill that has requirements, and for all that those reach.

    Requirements on the `waived` names are passed over.
    """
    provider = Provider(preferences, offers, banned, waived)
    roots = [
        Dependency(Requirement(name), preference.preferred.registry, None)
        for name, preference in preferences.items()
        if preference.own
        and preference.preferred
        and preference.preferred.requires
        and name not in waived
    ]
    try:
        nodes = _resolve(provider, roots)
    except ResolutionImpossible as error:
        dependencies = [cause.requirement for cause in error.causes if not cause.requirement.itself]
        raise _conflict(provider, dependencies, preferences, offers, banned) from None
    except ResolutionTooDeep:
        names = [root.need.name for root in roots]
        message = (
            f"the dependencies of {words.some(names)} were not solved in {_MOST_ROUNDS:,} steps"
        )
        raise Unsolvable(message, "Narrow their ranges.", names[0], names) from None
    edges = {
        name: [dep.need.name for dep in provider.get_dependencies(node) if not dep.itself]
        for name, node in nodes.items()
    }
    try:
        graphlib.TopologicalSorter(edges).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        message = f"these skills require each other in a cycle: {' -> '.join(cycle)}"
        raise provider.unsolvable(message, "Take one of those out.", cycle[0], cycle) from None
    return nodes


def _resolve(provider: Provider, roots: list[Dependency]) -> dict[str, GraphNode]:
    """Run resolvelib, and after a wrong answer or none, run it again with only backtracking.

    Its usual way replaces a choice in place, which gives the newest revisions but is not exact: it
    forgets the needs of a choice that it may then keep, and keeps the limits of one that it drops.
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
    preferences: Mapping[str, Preference],
    offers: OffersOf,
    banned: Banned,
) -> Unsolvable:
    first = next((dep for dep in causes if dep.by), causes[0])
    name = first.need.name
    # Each older revision that was tried asks again; the best one of each skill says enough.
    by_skill = {a.by.name: a for a in reversed(causes) if a.by and a.need.name == name}
    dependencies = list(by_skill.values())
    dependencies.sort(key=lambda dep: (dep.need.which is None, str(dep.by)))
    preference = preferences.get(name)
    own = preference.preferred if preference and preference.own else None
    apart = len({dep.registry for dep in dependencies} | ({own.registry} if own else set())) > 1

    def spell(registry: str, need: Requirement) -> str:
        return f"{registry}:{need}" if apart else str(need)

    wants = [f"{dep.by} wants {spell(dep.registry, dep.need)}" for dep in dependencies]
    if preference and preference.own and own and (apart or preference.own.which):
        wants.append(f"the workspace wants {spell(own.registry, preference.own)}")
    elif (
        preference
        and preference.moves == "never"
        and (fixed := preference.preferred or preference.held)
    ):
        wants.append(f"it has to be {fixed}")
    facts = [why for (other, _), why in banned.items() if other == name][:1]
    if not (facts or apart):
        facts = [_available(offers(first.registry), first)]
    return provider.unsolvable(
        f"no revision of {name} will do: {words.some(wants)}; {'; '.join(facts)}".rstrip("; "),
        f"See `skillsync log {name}`, and change one of those.",
        name,
        (dep.by.name for dep in dependencies if dep.by),
    )


def _available(offers: Offers | None, dep: Dependency) -> str:
    if offers is None:
        return f"nothing new can be taken from {dep.registry} now"
    history = offers.history(dep.need)
    if objection := offers.objections.get(dep.need.name):
        return objection.message
    if not history:
        return f"it is not in {dep.registry}" if history is None else "it is yanked or broken"
    labels = dict.fromkeys(revision.version or revision.label for revision in history)
    return f"{dep.registry} has {words.some(labels)}"
