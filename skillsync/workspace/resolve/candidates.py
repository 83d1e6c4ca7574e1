"""The revisions that one skill could get, best first, without those that the policy refuses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from skillsync.git.source import Source
from skillsync.registry import stand_ins
from skillsync.registry.finding.ambiguity import Ambiguous
from skillsync.registry.read import large_files, which
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.read.which import Match
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Stopped
from skillsync.skill import lfs_pointers, package, tree
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error, NotFound, NotShared
from skillsync.workspace.resolve.policy import Candidate, Policy


class ReferenceMoved(NotFound):
    """A constraint that named one revision for good, such as a tag, now names other content."""


@dataclass
class Candidates:
    policy: Policy
    pool: Pool
    source: Source
    wanted: Reference
    current: Pin | None
    """What the workspace has of the skill, which tells it from its namesakes."""
    is_named: bool = False
    is_optional: bool = False
    """These two are as in `Candidate`."""

    def __post_init__(self) -> None:
        self.registry = self.pool.open(self.source)

    def under_present_name(self) -> "Candidates":
        """Return the candidates with those from after a rename, which have another name."""
        name = self.registry.current_name(self.wanted.name)
        if name == self.wanted.name:
            return self
        current = self.current and self.current._replace(name=name)
        return replace(self, wanted=Reference(name, which=self.wanted.which), current=current)

    def best(self, end: Revision | None = None, *, ignore_current: bool = False) -> Match:
        """Return the best revision that fits the constraint.

        `end` spares looking the skill up. `ignore_current` looks it up by its name alone.
        """
        constraint = self.wanted.which
        self.registry.known.check()
        self.registry.rollouts.check()
        try:
            followed = None if ignore_current else self.current
            end = end or history_end(self.pool, self.source, self.wanted, followed)
        except NotFound:
            name, registry = self.wanted.name, self.registry
            match = constraint and which.off_branch(registry, name, constraint, self.objection)
            if not match:
                raise
            return match
        return which.choose(
            self.registry, self.registry.before_rename(end), constraint, self.objection
        )

    def upgrade(self, end: Revision | None = None) -> Match:
        """Return an installed skill's best revision. Raises if it is gone or its tag moved."""
        match, name, constraint = self.best(end), self.wanted.name, self.wanted.which
        if constraint is None:
            return match
        if match.fixed and Candidate(self.registry, match.revision, self.current).changes_content:
            raise ReferenceMoved(
                f"{name}@{constraint} now means other content than it did when it was locked",
                f"To take that, run `skillsync install {name}@{constraint}`.",
            )
        if match.revision.number is None:
            return match
        # A constraint must not hide that the skill is gone, or so broken that it has no label.
        end = self._end()
        if end.tree is None:
            hint = f"`skillsync log {name}` lists the revisions that it had."
            raise NotFound(f"it {end.farewell}", hint)
        is_unreadable = end.problem and not end.version and not self.objection(end)
        if is_unreadable and constraint.kind == "range":
            return Match(end, False)
        return match

    def newest(self, end: Revision | None = None) -> Revision:
        """Return the newest revision, whatever the constraint says."""
        return which.choose(self.registry, end or self._end(), None, self.objection).revision

    def latest_release(self, end: Revision | None = None) -> Revision:
        """Return the highest version, or for a skill without a label the newest revision."""
        newest = self.newest(end)
        return which.latest_of(self.allowed(newest) or [newest]) if newest.version else newest

    def allowed(self, newest: Revision) -> list[Revision]:
        """Return `newest` and the revisions before it that can be installed and may be taken."""
        return [one for one in self.registry.usable_history(newest) if not self.objection(one)]

    def nearest(self) -> Iterator[Revision]:
        """Yield replacements for the current revision, which is yanked: earlier ones first.

        A yank never waits, so one that is still to be released is better than losing the skill.
        """
        assert self.current is not None
        end = self._end()
        history, usable = self.registry.history(end), set(self.registry.usable_history(end))
        near = stand_ins.nearest_first(history, self.current.tree, self.wanted.which)
        objections = {one: self.objection(one) for one in near if one in usable}
        yield from (one for one, why in objections.items() if why is None)
        yield from (one for one, why in objections.items() if why and not isinstance(why, Stopped))

    def objection(self, revision: Revision) -> Error | None:
        constraint = self.wanted.which
        is_numbered = constraint is not None and constraint.revision == (revision.number or -1)
        flags = self.is_named or is_numbered, self.is_optional
        return self.policy.objection(Candidate(self.registry, revision, self.current, *flags))

    def _end(self) -> Revision:
        end = history_end(self.pool, self.source, self.wanted, self.current)
        return self.registry.before_rename(end)


def history_end(pool: Pool, source: Source, reference: Reference, locked: Pin | None) -> Revision:
    """Return the last entry in a skill's history, which may be its unpublishing.

    A locked skill is followed through moves, and a namesake elsewhere never takes its place.
    """
    registry = pool.open(source)
    if locked and registry.hides(locked):
        raise NotShared("it", registry.name)
    if locked and registry.has_history:
        name = locked.name
        ends = registry.skills(name) + registry.unpublished(name)
        if [locked.path in end.locations for end in ends] != [True]:
            inner = registry.skills(name, inner=True) + registry.unpublished(name, inner=True)
            named = [end for end in ends if reference.folder in end.locations]
            heirs = registry.continuing(locked, named) or registry.continuing(locked, ends)
            inner = registry.continuing(locked, inner)
            here = [end for end in inner if locked.path in end.locations]
            ends = here or heirs or inner or (ends if len(ends) == 1 else [])
        if len(ends) == 1:
            return ends[0]
    if reference.folder and not registry.matches(reference):
        reference = reference._replace(
            folder=registry.moved_to(reference.folder) or reference.folder
        )
    try:
        return pool.find(reference, source).revision
    except Ambiguous:
        here = [s for s in registry.skills(reference.name) if locked and locked.path in s.locations]
        if not here:
            raise
        return here[0]


def with_real_content(registry: Registry, locked: Pin) -> Pin:
    """Return a pin with the hash of the real files, if it has that of their Git LFS pointers."""
    objects = registry.objects
    if not (objects.has(locked.tree) and large_files.pointers_in(objects, locked.tree)):
        return locked
    listing = lfs_pointers.real_listing(tree.load(objects, locked.tree))
    return locked._replace(sha256=package.digest(listing))
