"""Taking a publish back: reverting to old content, and unpublishing. History only grows."""

from skillsync.git.source import Source
from skillsync.registry import cache, identity
from skillsync.registry.publish import placement, replay
from skillsync.registry.publish.types import PublishOutcome, PublishResult
from skillsync.registry.read import which
from skillsync.registry.read.lookup import in_folder
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver import installable
from skillsync.registry.write import former_names, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.skill.reference import Reference
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound, UsageError


@cache.self_mending
def revert(reference: Reference, message: str | None, mode: Mode) -> PublishResult:
    if reference.which is None:
        raise UsageError(
            f"say which revision of {reference.name} to bring back",
            f"Write it as {reference.name}@r1; `skillsync log {reference.name}` lists them.",
        )
    pool = Pool(reviving=True, preferences=None)
    registry = pool.find(reference, writable(pool, reference)).registry
    author = identity.person_for(registry.source)
    outcomes: list[PublishOutcome] = []

    def prepare() -> Change | None:
        last = pool.find(reference, registry.source).revision
        old = which.choose(registry, last, reference.which).revision
        registry.package(old)
        old = old._replace(tree=former_names.present_tree(registry, old))
        if yank := registry.yank_of(old):
            raise yank.refusal(old.label)
        if last.tree == old.tree:
            outcomes[:] = [PublishOutcome("unchanged", last)]
            return None
        if last.tree is None:
            placement.check_free(registry, last.path)
        number = registry.next_number(last)
        expected = old._replace(number=number, commit=None, time=None, authors=(author,))
        if old.traits.requires:
            installable.PublishedTogether(registry, [expected]).closure(old.name)
        outcomes[:] = [PublishOutcome("reverted", expected._replace(locations=(last.location,)))]
        trees = dict.fromkeys(last.locations or [last.path], old.tree)
        placement.check_name(registry, last.name, old.tree or "", trees)
        return writer.described(trees, message, f"Revert {old.name} to {old.label}")

    written = writer.commit(registry, prepare, mode)
    if written.review:
        return PublishResult(registry, [outcomes[0].as_proposed()], review=written.review)
    if written.commit:
        made = replay.as_made(registry, outcomes[0].revision, written)
        return PublishResult(registry, [PublishOutcome("reverted", made)])
    return PublishResult(registry, outcomes)


@cache.self_mending
def unpublish(
    references: list[Reference], message: str | None, mode: Mode, *, force: bool = False
) -> PublishResult:
    if any(reference.which for reference in references):
        raise UsageError(
            "unpublish removes a whole skill, not one revision",
            "Leave out @WHICH, or use `skillsync revert NAME@WHICH`.",
        )
    pool = Pool(preferences=None)
    registry, *others = (pool.find(ref, writable(pool, ref)).registry for ref in references)
    if any(other is not registry for other in others):
        raise UsageError("those skills are in different registries", "Unpublish them separately.")
    identity.person_for(registry.source)  # so that an unknown author is refused first
    outcomes: list[PublishOutcome] = []

    def prepare() -> Change:
        named = [pool.find(reference, registry.source).revision for reference in references]
        for skill, reference in zip(named, references, strict=True):
            check_is_named(skill, reference)
        skills = list(dict.fromkeys(named))
        if gone := [skill for skill in skills if skill.tree is None]:
            raise NotFound(
                f"{gone[0].name} was already unpublished by {gone[0].author}",
                f"`skillsync revert {gone[0].name}@rN` brings it back.",
            )
        if any("" in skill.locations for skill in skills):
            _check_holds_no_others(registry, skills)
        try:
            installable.check_unneeded(registry, skills)
        except Error as error:
            if not force:
                raise
            events.warn(error.message)
        outcomes[:] = [PublishOutcome("unpublished", skill) for skill in skills]
        default = f"Unpublish {', '.join(skill.name for skill in skills)}"
        trees = dict.fromkeys(place for skill in skills for place in skill.locations)
        return writer.described(trees, message, default)

    review = writer.commit(registry, prepare, mode).review
    return PublishResult(registry, outcomes, review=review)


def check_is_named(skill: Revision, typed: Reference) -> None:
    """Refuse to act on a skill that a reference fits only by its former name or folder."""
    was_renamed = typed.name != skill.name and typed.name in skill.names
    if was_renamed or (typed.folder and skill.tree and not in_folder([skill], typed.folder)):
        raise NotFound(
            f"{typed} is now {skill.name}, in {skill.location or 'the root'}",
            f"If you mean that skill, call it {skill.name}.",
        )


def _check_holds_no_others(registry: Registry, leaving: list[Revision]) -> None:
    """Refuse to remove a skill at the root, and so the whole repository, from under the others."""
    if others := [skill.name for skill in registry.skills() if skill not in leaving]:
        raise Error(
            f"the skill at the root of {registry.name} holds {words.some(others)} too",
            "To remove only its SKILL.md, use plain Git.",
        )


def writable(pool: Pool, reference: Reference) -> Source:
    """Return the registry that a reference names, or else the default, as a publish does."""
    return pool.named(reference.registry) if reference.registry else pool.destination(None)
