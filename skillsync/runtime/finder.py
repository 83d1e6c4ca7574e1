"""Which revision a reference means to `run`: the locked one where there is one."""

from collections.abc import Callable, Sequence
from functools import cache as memoized
from typing import Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.registry import cache, trust
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.runtime import store
from skillsync.runtime.locked import Locked
from skillsync.runtime.unit import RunnableSkill
from skillsync.skill import package
from skillsync.skill.contract import chain, contract
from skillsync.skill.contract.chain import Link
from skillsync.skill.metadata import summary
from skillsync.skill.reference import Reference
from skillsync.support.errors import NotFound, RemoteError
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.state import location


class Located(NamedTuple):
    unit: RunnableSkill
    step: "Callable[[Reference], Link[Located]]"
    """Finds one of its steps where it was itself found, so that they were resolved together."""
    origin: str
    first_name: str
    """Where and as what the skill was first published, which identifies its state."""


Step = Link[Located]


@cache.self_mending
def find(scope: Scope, references: Sequence[str]) -> list[Step]:
    """Return each skill with all its steps, read and verified. Nothing is run."""
    finder = _Finder(scope)
    found = {text: finder.find(text) for text in dict.fromkeys(references)}
    return [found[text] for text in references]


def definition(scope: Scope, text: str) -> dict[str, Any]:
    """Return what a program needs in order to call the revision that `run` would choose."""
    [link] = find(scope, [text])
    about, links = link.skill.unit.about, list(link.walk())
    return {
        "name": link.name,
        "description": about.description,
        "version": about.version,
        "category": about.traits.category,
        "tools": list(dict.fromkeys(tool for one in links for tool in one.contract.tools)),
        "input_schema": link.input,
        "output_schema": link.output,
        "runnable": link.contract.runs,
        "stateful": link.is_stateful,
        "steps": [str(step) for step in link.contract.steps],
    }


class _Finder:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._pool = scope.pool()
        # A server answers for its registries, not for the folder that it was started in.
        places = () if scope.person else (location.find(), location.find(is_global=True))
        with_lock = (one for one in dict.fromkeys(places) if one.lock.exists())
        self._locks = [Locked(one, self._pool) for one in with_lock]

    def find(self, text: str) -> Step:
        return chain.expand(self._first(text), lambda above, ref: above.step(ref))

    def _first(self, text: str) -> Step:
        wanted, source = browse.parse_reference(self._pool, self._scope, text)
        if wanted.registry:
            source = self._pool.named(wanted.registry)
        # A path or a URL means what is there now, as an author trying a change expects.
        locks = [] if source_syntax.looks_like_source(text) else self._locks
        for lock in locks:
            if unit := lock.find(wanted, source):
                return self._from_lock(lock, unit)
        found = self._pool.resolve(wanted, source)
        registry, revision = browse.for_use(self._scope, found, wanted.which)
        for lock in locks if revision.naming.former else ():
            if unit := lock.find_by_any_name(wanted, registry.source):
                return self._from_lock(lock, unit)
        needed = memoized(lambda: _dependencies(self._scope, registry, revision))
        return self._from_registry(registry, revision, needed)

    def _from_lock(self, lock: Locked, unit: RunnableSkill) -> Step:
        def step(wanted: Reference) -> Step:
            if found := lock.find_by_any_name(wanted._replace(folder=None), unit.source):
                return self._from_lock(lock, found)
            raise NotFound(
                f"{unit.name} has the step {wanted}, which {lock.path} does not hold",
                f"Run `skillsync update {unit.name}` to lock its steps.",
            )

        return self._link(unit, step)

    def _from_registry(
        self, registry: Registry, revision: Revision, needed: Callable[[], dict[str, Revision]]
    ) -> Step:
        def step(wanted: Reference) -> Step:
            for lock in self._locks:
                if found := lock.find_by_any_name(wanted, registry.source):
                    return self._from_lock(lock, found)
            name = registry.current_name(wanted.name)
            if name not in needed():
                raise NotFound(
                    f"{revision.name} has the step {wanted}, which is not in {registry.name}",
                    f"Publish it there, or choose another revision of {revision.name}.",
                )
            return self._from_registry(registry, needed()[name], needed)

        registry.known.check()
        name, files = revision.name, registry.package(revision)
        about = summary.read(files[package.skill_file(files) or ""].data, name)
        untrusted = trust.reason_untrusted(self._pool, registry.source, name, revision.tree)
        place = registry.source, revision.path, revision.tree
        published = trust.is_published(self._pool, registry.source, revision.number, untrusted)
        skill = RunnableSkill(name, revision.label, *place, files, about, untrusted, published)
        return self._link(skill, step)

    def _link(self, unit: RunnableSkill, step: Callable[[Reference], Step]) -> Step:
        terms = contract.read(unit.files, str(unit))
        origin = _origin(self._pool, unit) if terms.state else ("", unit.name)
        return Link(unit.name, terms, Located(unit, memoized(step), *origin))


def _dependencies(scope: Scope, registry: Registry, revision: Revision) -> dict[str, Revision]:
    from skillsync.registry.solver import solving  # slow to import, and only steps need it

    return solving.closure(registry, revision, browse.objection_to_use(scope, registry))


def _origin(pool: Pool, unit: RunnableSkill) -> tuple[str, str]:
    """Return a skill's first folder and name, which tell it from namesakes and outlast a rename."""
    try:
        registry = pool.open(unit.source)
    except RemoteError:
        # Without the history, state under another folder could be its own or a namesake's.
        kept = (one for one in store.slots(unit.name) if one.registry == unit.source.repository)
        if unit.about.traits.renamed_from or any(one.origin != unit.path for one in kept):
            raise
        return unit.path, unit.name
    there = [one for one in registry.index.revisions(unit.name) if one.path == unit.path]
    # A proposal is no revision, but stands where its skill does.
    placed = (one for one in registry.index.placed(unit.name) if one.location == unit.path)
    own = next((one for one in there if one.tree == unit.tree), None) or next(placed, None)
    if own is None:
        return unit.path, unit.name
    return registry.history(own)[-1].path, own.first_name
