"""The revisions that a registry offers for a needed name, best first."""

from collections.abc import Collection, Sequence

from skillsync.registry.finding.ambiguity import only_one
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver.programs import Programs
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference
from skillsync.skill.requirements import Requirement
from skillsync.support.errors import Error


class Offers:
    def __init__(
        self,
        registry: Registry,
        without: Collection[str] = (),
        objection: which.Objection = lambda revision: None,
        programs: Programs | None = None,
    ) -> None:
        """Offer what meets no `objection`, without its requirements on `without` or on programs."""
        self.programs = programs or Programs(registry)
        self.objections: dict[str, Error] = {}
        """By name, why the newest revision that is not on offer was refused."""
        self._objection = objection
        self._registry = registry
        self._without = without
        self._usable: dict[tuple[str, str | None], list[Revision] | None] = {}
        self._ranked: dict[Requirement, list[Revision]] = {}

    def history(self, need: Requirement) -> list[Revision] | None:
        """Return the revisions on offer, newest first, or None if there is no such skill."""
        key, registry = (need.name, need.folder), self._registry
        if key not in self._usable:
            found = registry.matches(Reference(need.name, folder=need.folder))
            found = [skill for skill in found if skill.name == need.name]
            usable = registry.usable_history(only_one(registry, found)) if found else []
            kept = []
            for one in usable:
                if objection := self._objection(one):
                    self.objections.setdefault(need.name, objection)
                    continue
                wanted = one._replace(traits=one.traits.without(self._without))
                kept.append(self.programs.taken_from(wanted))
            self._usable[key] = kept if found else None
        return self._usable[key]

    def for_all(self, needs: Sequence[Requirement]) -> list[Revision]:
        """Return the revisions that meet the strictest of `needs`. The caller checks the others."""
        constrained = [need for need in needs if need.which]
        exact = [need for need in constrained if need.which and need.which.revision]
        strictest = (exact or constrained or needs)[0]
        folder = next((need.folder for need in needs if need.folder), None)
        need = strictest._replace(folder=folder)
        if need not in self._ranked:
            self._ranked[need] = ranked(need.which, self.history(need) or [])
        return self._ranked[need]


def ranked(wanted: Constraint | None, history: list[Revision]) -> list[Revision]:
    """Return the revisions of a usable history that can meet a constraint, best first."""
    if wanted and wanted.revision:
        return [revision for revision in history if revision.number == wanted.revision]
    if wanted or not history:
        return which.by_version(history, wanted or "*")
    # Without labels, nothing says that an older revision would do as well.
    newest = which.latest_of(history)
    older = which.by_version(history, "*") if newest.version else []
    return [newest, *(revision for revision in older if revision is not newest)]
