"""Which revisions can take the place of a yanked one."""

from collections.abc import Iterator, Sequence

from skillsync.registry.revision import Revision
from skillsync.skill.constraint import Constraint


def nearest_first(
    history: Sequence[Revision], tree: str | None, constraint: Constraint | None
) -> Iterator[Revision]:
    """Yield a skill's revisions outwards from the content `tree`: earlier ones, then later ones.

    A range still binds them. Any other constraint named the yanked revision, so it cannot.
    """
    trees = [revision.tree for revision in history]
    at = trees.index(tree) if tree in trees else 0
    bound = constraint if constraint and constraint.kind == "range" else None
    for revision in (*history[at:], *reversed(history[:at])):
        if bound is None or bound.allows(None, revision.version):
            yield revision
