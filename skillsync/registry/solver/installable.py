"""Refusing a change to a registry that would leave a skill impossible to install."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver import graph, solving
from skillsync.registry.solver.graph import Preference, Unsolvable
from skillsync.registry.solver.offers import Offers
from skillsync.registry.solver.programs import Programs
from skillsync.skill import paths, requirements
from skillsync.skill.requirements import Requirement
from skillsync.support import words
from skillsync.support.errors import BadSkill, Error


class PublishedTogether:
    """Revisions about to be published together, which may need each other."""

    def __init__(
        self, registry: Registry, revisions: Sequence[Revision], skills: Collection[str] = ()
    ) -> None:
        """`skills` are names that are not to be taken for programs."""
        self.programs = Programs(registry, {*skills, *(revision.name for revision in revisions)})
        self._offers = Offers(registry, programs=self.programs)
        nodes = (graph.of_revision(registry.name, self.programs.taken_from(r)) for r in revisions)
        self._preferences = {node.name: Preference(node, None, "freely") for node in nodes}
        self._together: dict[str, Revision] | None = None
        with suppress(Unsolvable):  # they need not all fit in one workspace, but mostly do
            self._together = self._solve(self._preferences)

    def closure(self, name: str) -> dict[str, Revision]:
        """Return at least what `name` needs. Raises for a cycle, a conflict or a missing skill."""
        return self._solve([name]) if self._together is None else self._together

    def _solve(self, names: Collection[str]) -> dict[str, Revision]:
        roots = {n: self._preferences[n]._replace(moves="never", own=Requirement(n)) for n in names}
        nodes = solving.solve(self._preferences | roots, lambda _: self._offers)
        return {name: n.origin for name, n in nodes.items() if isinstance(n.origin, Revision)}


def linking_to(linked: Revision, skills: Iterable[Revision]) -> list[Revision]:
    """Return those of the skills that have a symlink into the folder of `linked`."""
    return [
        skill
        for skill in skills
        if any(paths.within(target, at) for target in skill.targets for at in linked.locations)
    ]


def check_unneeded(registry: Registry, leaving: Sequence[Revision]) -> None:
    """Refuse to unpublish skills that others still require, or link to."""
    places = {skill.location for skill in leaving}
    staying = [skill for skill in registry.skills() if skill.location not in places]
    kept = {skill.name for skill in staying}
    names = {name: one.name for one in leaving for name in one.names if name not in kept}
    users: dict[str, list[str]] = {}
    for one in leaving:
        for skill in linking_to(one, staying):
            users.setdefault(one.name, []).append(f"{skill.name} (through a symlink)")
    for skill in staying:
        for written in skill.traits.requires:
            with suppress(BadSkill):
                if (name := requirements.parse(written).name) in names:
                    users.setdefault(names[name], []).append(skill.name)
    if users:
        raise Error(
            "; ".join(f"{name} is required by {words.some(by, 30)}" for name, by in users.items()),
            "Change or unpublish those too, or pass --force to leave them impossible to install.",
        )
