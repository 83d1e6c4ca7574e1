"""Solving a whole workspace, where one skill's trouble must not keep the others back."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from skillsync.registry.solver import solving
from skillsync.registry.solver.graph import GraphNode, Preference, Unsolvable
from skillsync.registry.solver.provider import OffersOf
from skillsync.skill import requirements


class PartialSolution(NamedTuple):
    nodes: dict[str, GraphNode]
    """Every skill that is wanted or needed."""
    unsolved: dict[str, Unsolvable]
    """Those that stay as they were, or out, and why."""
    passed_over: dict[str, str]
    """Why the best revision of a skill was passed over."""


def solve(
    known: Mapping[str, Preference],
    offers: OffersOf,
    objection: Callable[[GraphNode], str | None],
    essential: Collection[str] = (),
) -> PartialSolution:
    """Solve as much as can be solved. Raises if an `essential` skill cannot be.

    `objection` judges each newly chosen revision.
    """
    preferences, unsolved = dict(known), dict[str, Unsolvable]()
    banned: dict[tuple[str, str | None], str] = {}
    waived: set[str] = set()
    blocked: dict[str, tuple[GraphNode, str]] = {}
    while True:
        try:
            nodes = solving.solve(preferences, offers, banned, waived)
        except Unsolvable as error:
            culprit = _culprit(error, preferences)
            if culprit in essential or (culprit is None and error.name in waived):
                raise
            unsolved.setdefault(culprit or error.name, error)
            if culprit is None:  # it was so before, and nothing that changed is to blame
                waived.add(error.name)
            elif held := preferences[culprit].held:
                preferences[culprit] = Preference(held, held, "never", preferences[culprit].own)
            else:
                del preferences[culprit]
            continue
        fresh = [
            n
            for n in nodes.values()
            if n.name not in preferences or n not in preferences[n.name][:2]
        ]
        refused = {(n.name, n.origin.tree): why for n in fresh if (why := objection(n))}
        if not refused:
            staying = {n: one for n, one in preferences.items() if one.own or n in waived}
            kept = {name: one.preferred or one.held for name, one in staying.items()}
            nodes = {name: node for name, node in kept.items() if node} | nodes
            passed = {
                n: why for n, (best, why) in blocked.items() if nodes.get(n, best) is not best
            }
            return PartialSolution(nodes, unsolved, passed)
        banned |= refused
        blocked = _leading_to(refused, nodes) | blocked


def _leading_to(
    refused: Mapping[tuple[str, str | None], str], nodes: Mapping[str, GraphNode]
) -> dict[str, tuple[GraphNode, str]]:
    """Return each revision that is refused or needs one that is, and why."""
    found = {}
    for name, node in nodes.items():
        below = requirements.reach([name], lambda one: nodes[one].requires if one in nodes else ())
        for (other, _), why in refused.items():
            if other in below:
                found[name] = node, why if other == name else f"{node} needs {other}: {why}"
    return found


def _culprit(error: Unsolvable, preferences: Mapping[str, Preference]) -> str | None:
    """Return the nearest suspect that is changing, preferring one whose requirements change."""
    changing = {n: preferences[n] for n in error.suspects if n in preferences}
    changing = {
        name: preference
        for name, preference in changing.items()
        if preference.preferred is not preference.held
    }

    def needs_the_same(name: str) -> bool:
        new, old = changing[name][:2]
        return bool(new and old and new.requires == old.requires)

    return min(changing, key=needs_the_same, default=None)
