"""Bending sync's course to what skills require. A skill moves with its dependencies, or waits."""

from collections.abc import Mapping
from functools import cache

from skillsync.registry.revision import Revision
from skillsync.registry.solver import partial
from skillsync.registry.solver.graph import GraphNode, Preference
from skillsync.registry.solver.offers import Offers
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, RemoteError
from skillsync.workspace.resolve import resolve_graph
from skillsync.workspace.resolve.course import Course
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.gate import Gate
from skillsync.workspace.resolve.outlook import Outlook
from skillsync.workspace.resolve.requests import Request
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state.lock import DEPENDENCY
from skillsync.workspace.state.records import Override
from skillsync.workspace.state.workspace_state import WorkspaceState


class Bender:
    def __init__(
        self, stored: WorkspaceState, fetcher: Fetcher, outlook: Outlook, gate: Gate
    ) -> None:
        self._stored = stored
        self._manifest = stored.manifest
        self._fetcher = fetcher
        self._outlook = outlook
        self._gate = gate
        self._offers = cache(self._open)
        self._pins: dict[GraphNode, Pin] = {}

    def bend(self, course: Course, wanted: Mapping[str, Request], was: Mapping[str, Pin]) -> None:
        """`was` has the revision that each skill can stay at."""
        slots = {
            n: self._slot(course, wanted[n], pin, was.get(n)) for n, pin in course.pins.items()
        }
        nodes, troubles, objections = partial.settle(slots, self._offers, self._objection)
        for name in slots.keys() - nodes.keys():
            del course.pins[name]
            course.overrides.pop(name, None)
            if name in troubles and name in self._stored.lock.entries:
                course.untouched.add(name)
            course.held.pop(name, None)
        for name, node in nodes.items():
            pin = node.origin if isinstance(node.origin, Pin) else self._pins[node]
            if pin != course.pins.get(name):
                if name in slots and slots[name].own:
                    best = course.pins[name].label
                    course.held[name] = f"{best} does not fit the others; see `skillsync tree`"
                self._take(course, pin, wanted[name].requested if name in wanted else DEPENDENCY)
                course.vetted += [pin] if node in self._pins else []
        # What waits or goes was never installed, so it must not count as approved.
        course.vetted[:] = [pin for pin in course.vetted if course.pins.get(pin.name) == pin]
        for name, why in (objections | {n: error.message for n, error in troubles.items()}).items():
            course.held[name] = (
                f"{why}; read `skillsync diff {name}`, and `skillsync update {name}` tries it"
            )

    def _slot(self, course: Course, request: Request, pin: Pin, was: Pin | None) -> Preference:
        node, override = self._node(pin), course.overrides.get(pin.name)
        own, is_open = resolve_graph.own_need(pin.name, self._manifest.skills.get(pin.name))
        mine = None if request.requested == DEPENDENCY else own
        held = node if was == pin else was and self._node(was)
        if not self._outlook.moving or (override and override.forced and mine):
            return Preference(node, node, "never", mine)
        if not (is_open and self._is_on_branch(node)):
            return Preference(node, held, "never", mine)
        return Preference(node, held, "freely", mine) if mine else Preference(None, node, "freely")

    def _take(self, course: Course, pin: Pin, requested: str) -> None:
        entry = self._stored.lock.entries.get(pin.name)
        course.pins[pin.name] = pin
        course.untouched.discard(pin.name)
        course.overrides.pop(pin.name, None)
        if pin != (entry and entry.pin):
            requires = effective_lock.requirements(self._stored, self._fetcher, pin)
            base = effective_lock.base_of(entry)
            course.overrides[pin.name] = Override(pin, base, requested, False, requires)

    def _node(self, pin: Pin) -> GraphNode:
        requires = effective_lock.requirements(self._stored, self._fetcher, pin)
        return resolve_graph.node_of(self._manifest, pin, requires)

    def _is_on_branch(self, node: GraphNode) -> bool:
        """A pulled lock can be newer than the cache, whose newest would be a step back."""
        if self._offers(node.registry) is None:
            return False
        index, commit = self._outlook.open(node.registry).index, node.origin.commit
        return commit is None or index.position(commit) is not None

    def _open(self, registry: str) -> Offers | None:
        if self._outlook.blocked.get(registry, True):
            return None
        try:
            return Offers(self._outlook.open(registry), self._manifest.without)
        except RemoteError:
            return None

    def _objection(self, node: GraphNode) -> str | None:
        assert isinstance(node.origin, Revision)
        registry, address = self._outlook.open(node.registry), self._manifest.address(node.registry)
        try:
            self._pins[node] = self._fetcher.pin(registry, node.origin, address)
            return self._gate.objection(self._pins[node], advise=False)
        except Error as error:
            return error.message
