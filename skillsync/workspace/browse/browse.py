"""Reading registries from where the user stands: theirs, and those of the workspace."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.read import which
from skillsync.registry.read.pool import Found, Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Unreleased
from skillsync.registry.yanks import Yanked
from skillsync.skill import reference
from skillsync.skill.constraint import Constraint
from skillsync.skill.package import Package
from skillsync.skill.reference import Reference
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.support.person import Person
from skillsync.workspace.state import location, manifest, pools

if TYPE_CHECKING:
    from skillsync.registry.outcomes.scores import Score, Scores
    from skillsync.registry.rollouts.stages import Stages


class Scope(NamedTuple):
    source: str | None = None
    offline: bool = False
    person: str | None = None
    """Whom a server is answering. None is the user at this machine."""
    served: Pool | None = None
    """All that a server lets them see."""

    def pool(self, *, cached: bool = False) -> Pool:
        return self.served or pool(offline=self.offline, cached=cached)


class Rated(NamedTuple):
    registry: Registry
    revision: Revision
    score: "Score"

    def as_json(self) -> dict[str, Any]:
        return self.registry.facts(self.revision) | self.score.as_json()


def pool(*, offline: bool = False, stale_ok: bool = True, cached: bool = False) -> Pool:
    """Return the user's registries, with those of the workspace around the current folder."""
    wanted = manifest.load(location.find().manifest)
    return pools.for_manifest(wanted, offline=offline, stale_ok=stale_ok, cached=cached)


@cache.self_mending
def skills(scope: Scope, folder: str | None = None, *, to_use: bool = False) -> list[Found]:
    """Return each skill's newest revision that is not yanked, or else the one `to_use`."""
    usable = []
    for registry in registries(scope):
        choose = _chooser(scope, registry) if to_use else lambda best, wanted: best
        for skill in registry.skills(folder=folder):
            try:
                allowed = choose(which.choose(registry, skill, None).revision, None)
            except (Yanked, Unreleased) as error:
                events.warn(f"skipped: {error.message}")
                continue
            if allowed.problem:
                events.warn(f"skipped {registry.describe(skill)}: {allowed.problem}")
            else:
                usable.append(Found(registry, allowed._replace(locations=skill.locations)))
    return usable


@cache.self_mending
def show(scope: Scope, text: str, *, to_use: bool = False) -> tuple[Found, Package]:
    """Return a revision with its files. One `to_use` has come to this person in its roll-out."""
    found = lookup(scope.pool(), scope, text, to_use=to_use)
    if found.revision.problem:
        events.warn(f"{found.registry.describe(found.revision)}: {found.revision.problem}")
    return found, found.registry.files(found.revision)


def stages(registry: Registry) -> "Stages":
    """Return a registry's stages. The team's counts are fetched if one depends on them."""
    from skillsync.registry.rollouts.stages import Stages

    return Stages(registry, scores=lambda: scores(registry, ask=True))


def for_use(scope: Scope, found: Found, wanted: Constraint | None = None) -> Found:
    """Return the revision for someone to use without installing it, by its roll-out."""
    return Found(found.registry, _chooser(scope, found.registry)(found.revision, wanted))


def for_anyone(registry: Registry, best: Revision, wanted: Constraint | None = None) -> Revision:
    """Return the revision that is released to everyone, for what passes it on as a fork does."""
    if not registry.rollouts.may_hold_back:
        return best
    return _stages_for_use(Scope(), registry).choose(best, wanted, None)


def objection_to_use(scope: Scope, registry: Registry) -> which.Objection:
    """Return a function that says why a revision has not come to this person, if it has not."""
    if not registry.rollouts.has_stages:
        return lambda revision: None
    return partial(_stages_for_use(scope, registry).objection, person=_email(scope, registry))


def scores(registry: Registry, *, ask: bool) -> "Scores":
    """Return a registry's scores. With `ask`, the team's counts are fetched first if possible."""
    if ask and not registry.offline:
        from skillsync.registry.outcomes import sharing  # it loads pygit2

        try:
            sharing.pull(registry.source)
        except Error as error:
            events.warn(f"the counts of uses may be out of date: {error.message}")
    return registry.scores()


def rated(found: Sequence[Found], *, ask: bool) -> list[Rated]:
    """Return the skills with their scores. With `ask`, the team's counts are fetched first."""
    records = {registry: scores(registry, ask=ask) for registry in {f.registry for f in found}}
    return [Rated(registry, skill, records[registry].skill(skill)) for registry, skill in found]


def newest(registry: Registry, listed: Revision) -> Found:
    """Return a listed skill's last revision, yanked or not."""
    return Found(registry, registry.index.at(listed.location) or listed)


def lookup(known: Pool, scope: Scope, text: str, *, to_use: bool = False) -> Found:
    wanted, source = parse_reference(known, scope, text)
    found = resolve_even_if_yanked(known, wanted, source)
    return for_use(scope, found, wanted.which) if to_use else found


def file_of(found: Found, files: Package, path: str) -> bytes:
    wanted = path.removeprefix("./")
    if wanted not in files:
        raise NotFound(
            f"{found.revision.name} {found.revision.label} has no file {path}",
            words.did_you_mean(wanted, files) + words.inventory("It has", files, "file"),
        )
    return files[wanted].data


def _chooser(scope: Scope, registry: Registry) -> Callable[[Revision, Constraint | None], Revision]:
    """Return a function from the best revision to the best that has come to this person."""
    if not registry.rollouts.may_hold_back:
        return lambda best, wanted: best
    return partial(_stages_for_use(scope, registry).choose, person=_email(scope, registry))


def _stages_for_use(scope: Scope, registry: Registry) -> "Stages":
    from skillsync.registry.rollouts import checks

    # A server keeps its own counts current.
    return stages(registry) if scope.served else checks.stages_for_resolving(registry)


def _email(scope: Scope, registry: Registry) -> str | None:
    return Person.email_of(scope.person) if scope.served else registry.user


def resolve_even_if_yanked(known: Pool, wanted: Reference, source: Source | None) -> Found:
    """Resolve a reference for reading, so a yank is only a warning."""
    try:
        return known.resolve(wanted, source)
    except Yanked as error:
        events.warn(error.message)
        registry, last = known.find(wanted, source)
        return Found(registry, which.exactly(registry, last, wanted.which).revision)


def registries(scope: Scope) -> list[Registry]:
    known = scope.pool()
    return [known.open(known.source(scope.source))] if scope.source else known.open_all()


def parse_reference(known: Pool, scope: Scope, text: str) -> tuple[Reference, Source | None]:
    if not source_syntax.looks_like_source(text):
        return reference.parse(text), known.source(scope.source) if scope.source else None
    source = known.source(text)
    registry = known.open(source)
    found = {skill.name for skill in registry.on_offer() or registry.skills()}
    if len(found) != 1:
        raise UsageError(
            f"{source} holds {words.count(len(found), 'skill')}",
            f"Name one, as in `NAME --from {source}`.",
        )
    return Reference(found.pop()), source
