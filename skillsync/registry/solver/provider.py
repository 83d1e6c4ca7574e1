"""Answering resolvelib's questions. No registry is opened while the preferred revisions fit."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from resolvelib import AbstractProvider, BaseReporter

from skillsync.registry.read.registry import Ambiguous
from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph
from skillsync.registry.solver.graph import Dependency, GraphNode, Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.skill import paths
from skillsync.skill import requirements as needs
from skillsync.skill.requirements import Requirement
from skillsync.support import words
from skillsync.support.errors import BadSkill

OffersOf = Callable[[str], Offers | None]
"""None for a registry from which nothing may be taken now."""
_UNKNOWN = Preference(None, None, "freely")


class Provider(
    AbstractProvider[Dependency, GraphNode, str], BaseReporter[Dependency, GraphNode, str]
):
    def __init__(
        self,
        slots: Mapping[str, Preference],
        offers: OffersOf,
        banned: Collection[tuple[str, str | None]],
        waived: Collection[str],
    ) -> None:
        self.strict = False
        """Whether a choice is changed only by backtracking, and never in place."""
        # resolvelib checks every choice against every need again, twice a round.
        self.is_satisfied_by = cache(self.is_satisfied_by)  # type: ignore[method-assign]
        self._slots = slots
        self._offers = offers
        self._banned = banned
        self._waived = waived
        self._nodes: dict[tuple[str, int], GraphNode] = {}
        self._asks: dict[GraphNode, list[Dependency]] = {}
        self._tried: set[str] = set()
        self._contested: set[str] = set()
        self._wanted_by: dict[str, dict[str, None]] = {}
        self._depths: dict[str, int] = {}

    def identify(self, requirement_or_candidate: Dependency | GraphNode) -> str:
        one = requirement_or_candidate
        return one.name if isinstance(one, GraphNode) else one.need.name

    def get_preference(
        self,
        identifier: str,
        resolutions: Any,
        candidates: Any,
        information: Any,
        backtrack_causes: Sequence[Any],
    ) -> tuple[bool, int, str]:
        """Those in a conflict first; then parents before what they need."""
        blamed = any(cause.requirement.need.name == identifier for cause in backtrack_causes)
        return not blamed, self._depths.get(identifier, 0), identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Dependency]],
        incompatibilities: Mapping[str, Iterator[GraphNode]],
    ) -> Callable[[], Iterator[GraphNode]]:
        asks, refused = list(requirements[identifier]), set(incompatibilities[identifier])
        return lambda: (
            node
            for node in self._candidates(identifier, asks)
            if node not in refused
            and (node.name, node.origin.tree) not in self._banned
            and all(map(self.is_satisfied_by, reversed(asks), repeat(node)))
        )

    def is_satisfied_by(self, requirement: Dependency, candidate: GraphNode) -> bool:
        if requirement.itself:
            return candidate is requirement.by
        need = requirement.need
        return (
            candidate.registry == requirement.registry
            and need.allows(candidate.number, candidate.origin.version)
            and (need.folder is None or self._is_in_folder(need, candidate))
        )

    def _is_in_folder(self, need: Requirement, node: GraphNode) -> bool:
        """A namesake will not do, but the same skill from before a move will."""
        if paths.within(node.origin.path, need.folder or ""):
            return True
        offers = self._offers(node.registry)
        return not offers or any(r.tree == node.origin.tree for r in offers.history(need) or ())

    def get_dependencies(self, candidate: GraphNode) -> list[Dependency]:
        if candidate not in self._asks:
            asks = self._read(candidate)
            for ask in asks:
                name = ask.need.name
                self._wanted_by.setdefault(name, {})[candidate.name] = None
                below = self._depths.get(candidate.name, 0) + 1
                self._depths[name] = max(self._depths.get(name, 0), below)
            # An older revision that lacks the dependency is no quiet way round a missing one.
            if candidate.name not in self._tried:
                self._tried.add(candidate.name)
                self._check_present(asks)
            self._asks[candidate] = asks
        # A revision that is bound to fail is cheapest when it fails on its first need.
        asks = sorted(self._asks[candidate], key=lambda ask: ask.need.name not in self._contested)
        if self.strict:
            asks.append(
                Dependency(Requirement(candidate.name), candidate.registry, candidate, itself=True)
            )
        return asks

    def rejecting_candidate(self, criterion: Any, candidate: GraphNode) -> None:
        self._contested.add(criterion.information[0].requirement.need.name)

    def is_solved(self, nodes: Mapping[str, GraphNode]) -> bool:
        asks = (ask for node in nodes.values() for ask in self.get_dependencies(node))
        return all(
            ask.need.name in nodes and self.is_satisfied_by(ask, nodes[ask.need.name])
            for ask in asks
        )

    def unmet(self, message: str, hint: str, name: str, first: Iterable[str] = ()) -> Unsolvable:
        suspects = list(dict.fromkeys(first))
        for known in suspects or [name]:
            suspects += [one for one in self._wanted_by.get(known, ()) if one not in suspects]
        return Unsolvable(message, hint, name, [*suspects, name])

    def _read(self, node: GraphNode) -> list[Dependency]:
        try:
            needs.check(str(node), node.requires)
        except BadSkill as error:
            raise self.unmet(error.message, error.hint, node.name, [node.name]) from None
        asks = (Dependency(needs.parse(written), node.registry, node) for written in node.requires)
        return [ask for ask in asks if ask.need.name not in self._waived]

    def _check_present(self, asks: list[Dependency]) -> None:
        absent: list[Requirement] = []
        for need, registry, by, _ in (ask for ask in asks if ask.need.name not in self._slots):
            offers, parents = self._offers(registry), [by.name] if by else []
            try:
                if offers and offers.history(need) is None:
                    absent.append(need)
            except Ambiguous as error:
                message = f"{by} requires {need}, but {error.message}"
                raise self.unmet(message, "Name its folder too.", need.name, parents) from None
        if absent:
            verb, them = ("is", "it") if len(absent) == 1 else ("are", "them")
            unmet = self.unmet(
                f"{by} requires {words.some(map(str, absent))}, which {verb} not in {registry}",
                f"Publish {them} there, or take {them} out of the dependencies.",
                absent[0].name,
                parents,
            )
            unmet.absent = [need.name for need in absent]
            raise unmet

    def _candidates(self, name: str, asks: list[Dependency]) -> Iterator[GraphNode]:
        slot = self._slots.get(name, _UNKNOWN)
        if slot.preferred:
            yield slot.preferred
        is_needed = any(ask.by for ask in asks)
        if asks and (slot.moves == "freely" or (slot.moves == "if needed" and is_needed)):
            home = slot.preferred.registry if slot.own and slot.preferred else asks[0].registry
            offers = self._offers(home)
            wanted = [ask.need for ask in asks] + ([slot.own] if slot.own else [])
            for revision in offers.for_all(wanted) if offers else ():
                if not slot.own or slot.own.allows(revision.number, revision.version):
                    node = self._nodes.get((home, revision.id)) or self._node(home, revision, slot)
                    if node is not slot.preferred:
                        yield node
        if slot.held and not slot.preferred:
            yield slot.held

    def _node(self, registry: str, revision: Revision, slot: Preference) -> GraphNode:
        identity = registry, revision.tree, revision.number
        known = filter(None, (slot.preferred, slot.held))
        same = (one for one in known if (one.registry, one.origin.tree, one.number) == identity)
        node = next(same, None) or graph.of_revision(registry, revision)
        self._nodes[registry, revision.id] = node
        return node
