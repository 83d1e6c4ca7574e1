"""Solving the dependencies between skills, starting from the revision that each prefers."""

from collections.abc import Mapping
from functools import cache

from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph, partial, programs
from skillsync.registry.solver.graph import GraphNode, Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.registry.solver.programs import Programs
from skillsync.skill import requirements
from skillsync.skill.pin import Pin
from skillsync.skill.requirements import Requirement
from skillsync.support import events, words
from skillsync.support.errors import Error
from skillsync.workspace.resolve import candidates
from skillsync.workspace.resolve.context import ResolveContext
from skillsync.workspace.resolve.policy import Candidate
from skillsync.workspace.resolve.wanted import Wanted
from skillsync.workspace.state import lock_graph
from skillsync.workspace.state.lock_entry import DEPENDENCY, LockEntry


def solve(
    context: ResolveContext, wanted: Mapping[str, Wanted], fallbacks: Mapping[str, LockEntry | None]
) -> None:
    """Replace the preferred choices by ones that fit each other, with all that they require.

    A skill that cannot be solved stays at its fallback, so that it blocks no other.
    """
    resolution, nodes = context.resolution, _Nodes(context)
    preferred, fallbacks = dict(resolution.choices), dict(fallbacks)
    for name, choice in resolution.choices.items():
        preferred[name] = nodes.without_programs(choice)
        staying = fallbacks[name]
        if staying and (staying.pin, staying.requires) == (choice.pin, preferred[name].requires):
            fallbacks[name] = preferred[name]
    preferences = {
        name: nodes.preference(wanted[name], choice, fallbacks[name])
        for name, choice in preferred.items()
    }
    try:
        essential = _essential(context, wanted)
        solved = partial.solve(preferences, nodes.offers, nodes.reason_not_installable, essential)
    except Unsolvable as error:
        raise _with_advice(error, preferences) from None
    resolution.unsolved = {n: _with_advice(error, {}) for n, error in solved.unsolved.items()}
    resolution.passed_over = solved.passed_over

    choices = {}
    for name, node in solved.nodes.items():
        choice, best = nodes.choices[node], preferred.get(name)
        is_left_out = name in solved.unsolved and fallbacks.get(name) is None
        if best and not best.is_dependency and not is_left_out:
            choice = choice._replace(requested=best.requested)
            if choice.pin != best.pin and name not in solved.unsolved:
                resolution.held_back[name] = best.pin
        else:
            choice = choice._replace(requested=DEPENDENCY)
        choices[name] = choice
    resolution.untouched -= choices.keys()
    stuck = solved.unsolved.keys() & context.request.lock.entries.keys()
    resolution.untouched |= stuck - choices.keys()
    resolution.choices = choices
    if not context.policy.unattended:
        _announce(context, nodes)


def _announce(context: ResolveContext, nodes: "_Nodes") -> None:
    """Tell of the programs that new revisions require, and of any that has become a skill."""
    required = {}
    for name, choice in context.resolution.choices.items():
        locked = context.request.lock.entries.get(name)
        if locked is None or locked.pin.tree != choice.pin.tree:
            required[name] = nodes.programs_of(choice)
        elif gained := [one for one in choice.requires if one not in locked.requires]:
            flags = " ".join(f"--without {requirements.parse(one).name}" for one in gained)
            events.note(
                f"{name} requires {words.some(gained)}, which now "
                f"{words.agree(gained, 'brings a skill of that name', 'bring skills')}. "
                f"If a program is meant, run `skillsync install {name} {flags}`."
            )
    if required := {name: found for name, found in required.items() if found}:
        events.note(programs.describe(required))


def _essential(context: ResolveContext, wanted: Mapping[str, Wanted]) -> set[str]:
    """Return the skills whose trouble stops the command: those that a person has just asked for."""
    if context.policy.unattended:
        return set()
    unlocked = {name for name in context.manifest.skills if wanted[name].locked is None}
    request = context.request
    came_with_others = request.added.keys() - request.imported.keys()
    return (unlocked - came_with_others) | request.required


def _with_advice(error: Unsolvable, preferences: Mapping[str, Preference]) -> Error:
    """Add the command that could get round a conflict to its hint."""
    if error.absent:  # skills that were written for other tools list programs, such as `git`
        flags = " ".join(f"--without {name}" for name in error.absent)
        advice = f"If no skill is meant, pass `{flags}` to `install`."
        return Error(error.message, f"{error.hint} {advice}")
    suspects = [name for name in error.suspects[:-1] if name in preferences]
    if unmoved := [name for name in suspects if preferences[name].moves == "if needed"]:
        advice = f"Or `skillsync update {' '.join(unmoved)}` may bring a revision that fits."
        return Error(error.message, f"{error.hint} {advice}")
    return error


class _Nodes:
    """Translates between the resolver's choices and the solver's nodes."""

    def __init__(self, context: ResolveContext) -> None:
        self.choices: dict[GraphNode, LockEntry] = {}
        self.offers = cache(self._offers)
        self._context = context
        locked = (entry.requires for entry in context.request.lock.entries.values())
        self._locked_requires = [requires for requires in locked if "@r" in "".join(requires)]
        self._programs: dict[str, Programs] = {}

    def without_programs(self, choice: LockEntry) -> LockEntry:
        """Return a choice that requires only skills. What is recorded needs no registry."""
        context, pin = self._context, choice.pin
        recorded = (one.requires for one in context.entries(pin.name) if one.pin == pin)
        registry = context.manifest.registry_at(pin.registry)
        if not (choice.requires and registry) or choice.requires in recorded:
            return choice
        return choice._replace(
            requires=self._programs_in(registry).skills_among(choice.requires, pin.tree)
        )

    def programs_of(self, choice: LockEntry) -> list[str]:
        """Return the programs that were taken out of a choice's requirements."""
        known = self._programs.get(self._context.manifest.registry_at(choice.pin.registry) or "")
        return known.found.get(choice.pin.tree, []) if known else []

    def _programs_in(self, name: str) -> Programs:
        if name not in self._programs:
            context = self._context
            # A plain folder or a rewritten branch forgets a skill, but the lock does not.
            pins = (entry.pin for entry in context.request.lock.entries.values())
            locked = {pin.name for pin in pins if context.manifest.is_at(name, pin.registry)}
            self._programs[name] = Programs(context.registry(name), {*locked, *context.staying})
        return self._programs[name]

    def preference(self, wanted: Wanted, best: LockEntry, fallback: LockEntry | None) -> Preference:
        """Tell the solver what a skill prefers, and how freely it may take something else."""
        context, entry = self._context, wanted.entry
        if best.requested != wanted.requested:  # it could not be added, so its old entry stands
            entry = context.stored.manifest.skills.get(wanted.name, entry)
        own, constraint = None, entry.which
        if not best.is_dependency:
            own = Requirement(wanted.name, (wanted.subscription or entry).folder, constraint)
        is_unchanged = fallback is best
        if own is None and wanted.upgrade and context.policy.writes_lock:
            best = self._with_real_content(wanted, best)
        node = self._node(best)
        held = node if is_unchanged else fallback and self._node(fallback)
        if context.policy.lock_only or (own and best.pin in context.resolution.forced):
            return Preference(node, node, "never", own)
        if (own and constraint and not constraint.is_by_version) or self._is_ahead_of_cache(node):
            return Preference(node, held, "never", own)
        if own is None:
            may_stay = not wanted.upgrade or self._is_required_by_number(best.pin)
            return Preference(node if may_stay else None, node, "freely")
        is_named = wanted.upgrade or context.request.includes(wanted.name)
        return Preference(node, held, "freely" if is_named else "if needed", own)

    def reason_not_installable(self, node: GraphNode) -> str | None:
        """Read a revision that the solver brought in, and return why it cannot be installed."""
        assert isinstance(node.origin, Revision)
        try:
            choice = self._context.choice_of(node.registry, node.origin, DEPENDENCY)
        except Error as error:
            return str(error)
        self.choices[node] = choice
        checks = self._context.checks
        return checks.reason_to_wait(choice.pin, advise=False) if checks else None

    def _node(self, choice: LockEntry) -> GraphNode:
        address = choice.pin.registry
        registry = self._context.manifest.registry_at(address) or address
        node = graph.of_pin(registry, choice.pin, choice.requires)
        self.choices[node] = choice
        return node

    def _offers(self, name: str) -> Offers | None:
        """Return what a registry offers, or None if nothing new may be taken from it now."""
        context = self._context
        if name not in context.manifest.registries:
            return None
        try:
            registry = context.open_for_new(name)
            if context.policy.upgrade:
                registry.known.check()
        except Error as error:
            is_reported = any(e.message == error.message for _, e in context.resolution.failures)
            if context.policy.unattended or is_reported:
                return None
            raise

        def objection(revision: Revision) -> Error | None:
            current = context.current(revision.name)
            return context.policy.objection(Candidate(registry, revision, current))

        return Offers(registry, context.manifest.without, objection, self._programs_in(name))

    def _is_required_by_number(self, pin: Pin) -> bool:
        """Return whether a locked skill requires just this `rN`, which can be renumbered."""
        required = lock_graph.requirements_on(self._locked_requires, pin.name)
        return any(one.which and one.which.revision == (pin.revision or -1) for one in required)

    def _is_ahead_of_cache(self, node: GraphNode) -> bool:
        """Return whether a pulled lock is newer than the cache, so that moving would step back."""
        if not self._context.policy.unattended:
            return False
        if self.offers(node.registry) is None:
            return True
        index, commit = self._context.registry(node.registry).index, node.origin.commit
        return commit is not None and index.position(commit) is None

    def _with_real_content(self, wanted: Wanted, choice: LockEntry) -> LockEntry:
        """Give an updated dependency the hash of its Git LFS content, not of the pointers."""
        if self.offers(wanted.entry.registry) is None:
            return choice
        registry = self._context.registry(wanted.entry.registry)
        return choice._replace(pin=candidates.with_real_content(registry, choice.pin))
