"""Whether a new revision carries on the change of a halted one, and so would spread it."""

from skillsync.git import merge
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.stages import Stages
from skillsync.support.errors import BadSkill


def halted_base(registry: Registry, stages: Stages, revision: Revision) -> Revision | None:
    """Return the halted revision just before this one, unless its change has been taken out."""
    _, *earlier = (one for one in registry.history(revision) if one.tree)
    if not earlier or stages.of(earlier[0]).name != "halted":
        return None
    if stages.of(revision).name == "halted":
        return None
    halted = earlier[0]
    sound = next((one for one in earlier if stages.of(one).name != "halted"), None)
    return None if sound and _is_undone(registry, halted, sound, revision) else halted


def _is_undone(registry: Registry, change: Revision, before: Revision, later: Revision) -> bool:
    """Return whether reverting a change would leave a later revision as it is."""
    try:
        base, ours, theirs = (registry.files(one) for one in (change, later, before))
    except BadSkill:
        return False
    reverted = merge.packages(base, ours, theirs, before.label)
    return not reverted.conflicts and reverted.files == ours
