"""The policies that steer the resolver, and the rules for when a revision may be taken."""

from typing import TYPE_CHECKING, NamedTuple

from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error

if TYPE_CHECKING:
    from skillsync.registry.read.registry import Registry


class Candidate(NamedTuple):
    """A revision that the resolver would like to take."""

    registry: "Registry"
    revision: Revision
    current: Pin | None
    """What the workspace has of that skill now."""
    is_named: bool = False
    """Whether a person asked for just this revision, as with NAME@rN."""
    is_optional: bool = False
    """Whether it is a new skill that an update has met in a subscription, which can wait."""

    @property
    def changes_content(self) -> bool:
        """Whether taking it would change the skill's content in this workspace."""
        return self.current is None or self.current.tree != self.revision.tree

    @property
    def could_stay(self) -> bool:
        """Whether the workspace has a revision of the skill that is not yanked."""
        current = self.current
        return current is not None and (current.name, current.tree) not in self.registry.known.yanks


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

    def objection(self, candidate: Candidate) -> Error | None:
        """Return why a revision may not be chosen, or None if it may.

        A new rule about revisions goes here, and returns `BadSkill("NAME rN: why", hint)`. Every
        command asks, for dependencies too, and takes the next best revision instead. With none
        left, a skill stays as it is or is skipped, and one that was asked for by name is refused.
        What a lock already names is installed without being chosen again.
        """
        if yank := candidate.registry.yank_of(candidate.revision):
            return yank.refusal(candidate.revision.label)
        if candidate.is_named or not candidate.changes_content:  # no roll-out takes anything back
            return None
        return self._unreleased(candidate)

    def _unreleased(self, candidate: Candidate) -> Error | None:
        """Return why a revision's roll-out has not come to this workspace.

        A lock spreads what it holds, so even the first group locks only what is released.
        """
        registry, revision = candidate.registry, candidate.revision
        if not registry.rollouts.has_stages:
            return registry.rollouts.failure
        from skillsync.registry.rollouts import checks  # most registries have no rule

        stages = checks.stages_for_resolving(registry)
        if self.unattended:
            is_allowed = stages.reaches(revision, registry.user)
        else:
            can_wait = candidate.is_optional or candidate.could_stay
            is_needed = not can_wait and stages.is_only_choice(revision)
            is_allowed = is_needed or stages.reaches(revision, None)
        return None if is_allowed else stages.refusal(revision)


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
