"""The newest revision that a manifest entry allows. `update` and `outdated` both ask."""

from skillsync.git.source import Source
from skillsync.registry.read import large_files, which
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Ambiguous, Registry
from skillsync.registry.read.which import Match
from skillsync.registry.revision import Revision
from skillsync.skill import lfs_pointers, package, tree
from skillsync.skill.constraint import Constraint
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support.errors import NotFound
from skillsync.workspace.state.manifest import ManifestEntry


def allowed(
    pool: Pool, source: Source, name: str, want: ManifestEntry, locked: Pin | None
) -> Match:
    registry = pool.open(source)
    registry.known.check()
    try:
        last = history_end(pool, source, Reference(name, folder=want.folder), locked)
    except NotFound:
        if want.which and (choice := which.choose_off_branch(registry, name, want.which)):
            return choice
        raise
    # A range must not hide that the skill is gone, or is so broken that it has no label.
    lost = last.tree is None or (last.problem and not last.version and not registry.yank_of(last))
    is_range = want.which is not None and want.which.kind == "range"
    return which.choose(registry, last, None if lost and locked and is_range else want.which)


def history_end(pool: Pool, source: Source, reference: Reference, locked: Pin | None) -> Revision:
    """A locked skill is followed through moves, and a namesake elsewhere never takes its place."""
    registry = pool.open(source)
    if locked and not registry.is_plain_folder:
        ends = registry.skills(locked.name) + registry.unpublished(locked.name)
        heirs = [end for end in ends if _descends(registry, end, locked)] if ends[1:] else ends
        heirs = [end for end in heirs if locked.path in end.locations] or heirs
        if len(heirs) == 1:
            return heirs[0]
    try:
        return pool.find(reference, source).revision
    except Ambiguous:
        here = [s for s in registry.skills(reference.name) if locked and locked.path in s.locations]
        if not here:
            raise
        return here[0]


def is_same(revision: Revision, locked: Pin) -> bool:
    return (revision.tree, revision.commit, revision.number) == (
        locked.tree,
        locked.commit,
        locked.revision,
    )


def is_settled(registry: Registry, revision: Revision, locked: Pin) -> bool:
    """Whether locking `revision` afresh would give the pin that is locked."""
    return is_same(revision, locked) and with_real_content(registry, locked) == locked


def with_real_content(registry: Registry, locked: Pin) -> Pin:
    """Return a pin that is of Git LFS pointers as the pin of their content, and any other as is."""
    objects = registry.objects
    if not (objects.has(locked.tree) and large_files.pointers_in(objects, locked.tree)):
        return locked
    listing = lfs_pointers.real_listing(tree.load(objects, locked.tree))
    return locked._replace(sha256=package.digest(listing))


def is_within(revision: Revision, wanted: Constraint | None) -> bool:
    """Whether a revision may replace a yanked one: a range still binds, an exact pin cannot."""
    return wanted is None or wanted.kind != "range" or wanted.allows(None, revision.version)


def _descends(registry: Registry, end: Revision, locked: Pin) -> bool:
    return any(earlier.tree == locked.tree for earlier in registry.history(end))
