"""Completing a lock with what its skills require, and dropping what nothing does."""

from functools import cache

from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph, partial
from skillsync.registry.solver.graph import GraphNode, Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.skill.pin import Pin
from skillsync.skill.requirements import Requirement
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error
from skillsync.workspace.resolve import candidates
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest, Problem
from skillsync.workspace.state import lock as locks
from skillsync.workspace.state import lock_graph
from skillsync.workspace.state.lock import DEPENDENCY, LockEntry
from skillsync.workspace.state.manifest import Manifest, ManifestEntry


def complete(
    goal: InstallRequest, old: dict[str, LockEntry], new: dict[str, LockEntry], fetcher: Fetcher
) -> tuple[dict[str, LockEntry], list[Problem]]:
    """`new` has each wanted skill at the revision that it would take if it needed nothing."""
    manifest = goal.manifest
    pins: dict[GraphNode, Pin] = {}

    @cache
    def offers(registry: str) -> Offers | None:
        if registry not in manifest.registries:
            return None
        return Offers(fetcher.pool.open(manifest.source(registry)), manifest.without)

    def objection(node: GraphNode) -> str | None:
        assert isinstance(node.origin, Revision)
        registry = fetcher.pool.open(manifest.source(node.registry))
        try:
            pins[node] = fetcher.pin(registry, node.origin, manifest.address(node.registry))
        except BadSkill as error:
            return str(error)
        return None

    slots = {name: _slot(goal, old.get(name), new.get(name)) for name in {**old, **new}}
    asked = {n for n in manifest.skills if n not in old or not locks.satisfies(old[n], manifest)}
    try:
        nodes, troubles, objections = partial.settle(
            slots, offers, objection, asked | goal.insisted
        )
    except Unsolvable as error:
        if error.absent:
            raise Error(error.message, _hint(error)) from None
        unnamed = [n for n in error.suspects[:-1] if n in slots and slots[n].moves == "if needed"]
        if unnamed:
            advice = f"`skillsync update {' '.join(unnamed)}` may bring a revision that fits."
            raise Error(error.message, f"{error.hint} Or {advice}") from None
        raise
    entries = {}
    for name, node in nodes.items():
        pin = pins.get(node) or _kept_pin(goal, node, new.get(name), fetcher)
        known = new.get(name) or old.get(name)
        wanted = name in new and (name in old or name not in troubles)
        requested = new[name].requested if wanted else DEPENDENCY
        entries[name] = LockEntry(pin, requested, known.unknown if known else {}, node.requires)
        if name in new and requested != DEPENDENCY and name not in troubles:
            _note_held_back(new[name].pin, pin)
    for name, why in objections.items():
        events.warn(f"passed over a newer {name}: {why}")
    for name in sorted(goal.dropped & entries.keys()):
        events.note(
            f"{name} stays, as a dependency of {words.some(lock_graph.users(entries, name))}"
        )
    return entries, [_problem(name, error, old.get(name)) for name, error in troubles.items()]


def own_need(name: str, want: ManifestEntry | None) -> tuple[Requirement, bool]:
    """What the manifest asks of a skill, and whether that leaves any choice."""
    which = want.which if want else None
    return Requirement(name, want and want.folder, which), not which or which.is_by_version


def node_of(manifest: Manifest, pin: Pin, requires: tuple[str, ...]) -> GraphNode:
    return graph.of_pin(manifest.registry_at(pin.registry) or pin.registry, pin, requires)


def _kept_pin(
    goal: InstallRequest, node: GraphNode, wanted: LockEntry | None, fetcher: Fetcher
) -> Pin:
    """Return the pin that a skill stays at. An updated dependency gives up Git LFS pointers."""
    assert isinstance(node.origin, Pin)
    if node.name not in goal.refresh or (wanted and not wanted.is_dependency):
        return node.origin
    source = goal.manifest.sources().get(node.registry)
    registry = source and fetcher.opened(source)
    return candidates.with_real_content(registry, node.origin) if registry else node.origin


def _slot(goal: InstallRequest, old: LockEntry | None, new: LockEntry | None) -> Preference:
    held = old and node_of(goal.manifest, old.pin, old.requires)
    if new is None or new.is_dependency:
        return Preference(None if held and held.name in goal.refresh else held, held, "freely")
    same = old and (old.pin, old.requires) == (new.pin, new.requires)
    preferred = held if same else node_of(goal.manifest, new.pin, new.requires)
    own, is_open = own_need(new.pin.name, goal.manifest.skills.get(new.pin.name))
    named = not same or goal.only is None or own.name in goal.only
    return Preference(
        preferred, held, "never" if not is_open else "freely" if named else "if needed", own
    )


def _note_held_back(best: Pin, taken: Pin) -> None:
    if best != taken:
        events.note(
            f"Taking {taken.name} {taken.version or taken.label}, not {best.version or best.label},"
            f" to fit the others; see `skillsync why {taken.name}`"
        )


def _hint(error: Unsolvable) -> str:
    """Skills that were written for other tools list programs there, such as `git`."""
    flags = " ".join(f"--without {name}" for name in error.absent)
    return error.hint + f" If no skill is meant, pass `{flags}` to `install`." * bool(flags)


def _problem(name: str, error: Unsolvable, old: LockEntry | None) -> Problem:
    lead = f"{name} stays at {old.pin.label}" if old else f"skipped {name}"
    return Problem(name, Error(f"{lead}: {error.message}", _hint(error)), old is not None)
