"""The policies that steer the resolver, and the rules for when a revision may be taken."""

from typing import TYPE_CHECKING, NamedTuple

from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill.pin import Pin
from skillsync.support.errors import BadSkill

if TYPE_CHECKING:
    from skillsync.registry.read.registry import Registry


class Candidate(NamedTuple):
    """A revision that the resolver would like to take."""

    registry: "Registry"
    revision: Revision
    current: Pin | None
    """What the workspace has of that skill now."""

    @property
    def changes_content(self) -> bool:
        """Whether taking it would change the skill's content in this workspace."""
        return self.current is None or self.current.tree != self.revision.tree


class Policy(NamedTuple):
    """What makes one command resolve differently from another."""

    upgrade: bool = False
    """Move every skill forward, and not only those whose manifest entry changed."""
    lock_only: bool = False
    """Let the lock alone decide, whatever the manifest and the registries now say."""
    unattended: bool = False
    """Nobody is watching.

    Whatever needs a person is held back (see `unattended.py`), a failure holds only its own skill,
    a yanked revision gives way to the nearest allowed one, and the answer goes to this machine's
    overrides instead of the lock.
    """

    @property
    def writes_lock(self) -> bool:
        return not (self.lock_only or self.unattended)

    def objection(self, candidate: Candidate) -> BadSkill | Yanked | None:
        """Return why a revision may not be chosen, or None if it may.

        A new rule about revisions goes here, and returns `BadSkill("NAME rN: why", hint)`. Every
        command asks, for dependencies too, and takes the next best revision instead. With none
        left, a skill stays as it is or is skipped, and one that was asked for by name is refused.
        What a lock already names is installed without being chosen again.
        """
        if yank := candidate.registry.yank_of(candidate.revision):
            return yank.refusal(candidate.revision.label)
        return None


INSTALL = Policy()
"""`install` and `uninstall`."""
FROZEN = Policy(lock_only=True)
"""`install --frozen`."""
UPDATE = Policy(upgrade=True)
"""`update`, and `outdated`, which only prints the answer."""
SYNC = Policy(upgrade=True, unattended=True)
"""`sync`, the daemon and the session hook."""
REPAIR = Policy(lock_only=True, unattended=True)
"""The same three, in a workspace that is frozen or has `follow = false`."""
SWITCH = Policy(unattended=True)
"""`disable` and `enable`, which obey yanks as sync does, and look for nothing newer."""
