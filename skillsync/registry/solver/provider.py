"""Answering resolvelib's questions. No registry is opened while the preferred revisions fit."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from resolvelib import AbstractProvider, BaseReporter

from skillsync.registry.finding.ambiguity import Ambiguous
from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph
from skillsync.registry.solver.graph import Dependency, GraphNode, Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.skill import paths
from skillsync.skill.requirements import Requirement, check, parse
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
        preferences: Mapping[str, Preference],
        offers: OffersOf,
        banned: Collection[tuple[str, str | None]],
        waived: Collection[str],
    ) -> None:
        self.strict = False
        """Whether a choice is changed only by backtracking, and never in place."""
        # resolvelib checks every choice against every need again, twice a round.
        self.is_satisfied_by = cache(self.is_satisfied_by)  # type: ignore[method-assign]
        self._preferences = preferences
        self._offers = offers
        self._banned = banned
        self._waived = waived
        self._nodes: dict[tuple[str, int], GraphNode] = {}
        self._dependencies: dict[GraphNode, list[Dependency]] = {}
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
        """Rank the skills in a conflict first, and then each before those that it requires."""
        blamed = any(cause.requirement.need.name == identifier for cause in backtrack_causes)
        return not blamed, self._depths.get(identifier, 0), identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Dependency]],
        incompatibilities: Mapping[str, Iterator[GraphNode]],
    ) -> Callable[[], Iterator[GraphNode]]:
        dependencies, refused = list(requirements[identifier]), set(incompatibilities[identifier])
        return lambda: (
            node
            for node in self._candidates(identifier, dependencies)
            if node not in refused
            and (node.name, node.origin.tree) not in self._banned
            and all(map(self.is_satisfied_by, reversed(dependencies), repeat(node)))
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
        """Return whether a node is in the required folder, or is that skill from before a move."""
        if paths.within(node.origin.path, need.folder or ""):
            return True
        offers = self._offers(node.registry)
        return not offers or any(r.tree == node.origin.tree for r in offers.history(need) or ())

    def get_dependencies(self, candidate: GraphNode) -> list[Dependency]:
        if candidate not in self._dependencies:
            dependencies = self._read(candidate)
            for dep in dependencies:
                name = dep.need.name
                self._wanted_by.setdefault(name, {})[candidate.name] = None
                below = self._depths.get(candidate.name, 0) + 1
                self._depths[name] = max(self._depths.get(name, 0), below)
            # An older revision that lacks the dependency is no quiet way round a missing one.
            if candidate.name not in self._tried:
                self._tried.add(candidate.name)
                self._check_present(dependencies)
            self._dependencies[candidate] = dependencies
        # A revision that is bound to fail is cheapest when it fails on its first need.
        dependencies = list(self._dependencies[candidate])
        dependencies.sort(key=lambda dep: dep.need.name not in self._contested)
        if self.strict:
            itself = Requirement(candidate.name)
            dependencies.append(Dependency(itself, candidate.registry, candidate, itself=True))
        return dependencies

    def rejecting_candidate(self, criterion: Any, candidate: GraphNode) -> None:
        self._contested.add(criterion.information[0].requirement.need.name)

    def is_solved(self, nodes: Mapping[str, GraphNode]) -> bool:
        dependencies = (dep for node in nodes.values() for dep in self.get_dependencies(node))
        return all(
            dep.need.name in nodes and self.is_satisfied_by(dep, nodes[dep.need.name])
            for dep in dependencies
        )

    def unsolvable(
        self, message: str, hint: str, name: str, first: Iterable[str] = ()
    ) -> Unsolvable:
        suspects = list(dict.fromkeys(first))
        for known in suspects or [name]:
            suspects += [one for one in self._wanted_by.get(known, ()) if one not in suspects]
        return Unsolvable(message, hint, name, [*suspects, name])

    def _read(self, node: GraphNode) -> list[Dependency]:
        try:
            check(str(node), node.requires)
        except BadSkill as error:
            raise self.unsolvable(error.message, error.hint, node.name, [node.name]) from None
        dependencies = (Dependency(parse(one), node.registry, node) for one in node.requires)
        return [dep for dep in dependencies if dep.need.name not in self._waived]

    def _check_present(self, dependencies: list[Dependency]) -> None:
        absent: list[Requirement] = []
        unknown = (dep for dep in dependencies if dep.need.name not in self._preferences)
        for need, registry, by, _ in unknown:
            offers, parents = self._offers(registry), [by.name] if by else []
            try:
                if offers and offers.history(need) is None:
                    absent.append(need)
            except Ambiguous as error:
                message = f"{by} requires {need}, but {error.message}"
                raise self.unsolvable(message, "Name its folder too.", need.name, parents) from None
        if absent:
            verb, them = ("is", "it") if len(absent) == 1 else ("are", "them")
            unsolvable = self.unsolvable(
                f"{by} requires {words.some(map(str, absent))}, which {verb} not in {registry}",
                f"Publish {them} there, or take {them} out of the dependencies. A program belongs "
                "under `compatibility`.",
                absent[0].name,
                parents,
            )
            unsolvable.absent = [need.name for need in absent]
            raise unsolvable

    def _candidates(self, name: str, dependencies: list[Dependency]) -> Iterator[GraphNode]:
        preference = self._preferences.get(name, _UNKNOWN)
        if preference.preferred:
            yield preference.preferred
        is_needed = any(dep.by for dep in dependencies)
        may_move = preference.moves == "freely" or (preference.moves == "if needed" and is_needed)
        if dependencies and may_move:
            home = (
                preference.preferred.registry
                if preference.own and preference.preferred
                else dependencies[0].registry
            )
            offers = self._offers(home)
            wanted = [preference.own] if preference.own else []  # first, so that its folder counts
            wanted += [dep.need for dep in dependencies]
            for revision in offers.for_all(wanted) if offers else ():
                if not preference.own or preference.own.allows(revision.number, revision.version):
                    known = self._nodes.get((home, revision.id))
                    node = known or self._node(home, revision, preference)
                    if node is not preference.preferred:
                        yield node
        if preference.held and not preference.preferred:
            yield preference.held

    def _node(self, registry: str, revision: Revision, preference: Preference) -> GraphNode:
        identity = registry, revision.tree, revision.number
        known = filter(None, (preference.preferred, preference.held))
        same = (one for one in known if (one.registry, one.origin.tree, one.number) == identity)
        node = next(same, None) or graph.of_revision(registry, revision)
        self._nodes[registry, revision.id] = node
        return node
