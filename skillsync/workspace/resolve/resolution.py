"""The resolver's answer."""

from dataclasses import dataclass, field

from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, NotFound
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import Subscription

Members = dict[str, list[Revision]]
"""A subscription's skills by name. Namesakes share an entry."""


class Unsubscribed(NotFound):
    """A skill is no longer among those of the subscription that brought it."""


@dataclass
class Resolution:
    choices: dict[str, LockEntry] = field(default_factory=dict)
    failures: list[tuple[str, Error]] = field(default_factory=list)
    """Why skills did not get their best revision, in the order in which that came up."""
    shadowed: list[tuple[str, Error]] = field(default_factory=list)
    """Subscribed skills that are left out because another skill has their name."""
    removed: dict[str, Error] = field(default_factory=dict)
    """Subscribed skills that are gone from their subscription, and so leave the lock."""
    members: dict[Subscription, Members] = field(default_factory=dict)
    """The subscriptions that were resolved in full."""
    unlisted: dict[Subscription, Error] = field(default_factory=dict)
    """Why the skills of a subscription could not be listed."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name under which each renamed skill was chosen, by its former one."""

    # What dependencies led to.
    unsolved: dict[str, Error] = field(default_factory=dict)
    """Skills that stay as they were, or stay out, because their dependencies cannot be met."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """Why the best revision of a dependency, or of a skill that needs it, was refused."""
    held_back: dict[str, Pin] = field(default_factory=dict)
    """The best revision of each skill that got another, to fit what the others require."""

    # Only when unattended.
    untouched: set[str] = field(default_factory=set)
    """Skills with no revision to go to, whose copies are left as they are."""
    forced: set[Pin] = field(default_factory=set)
    """Revisions that were chosen only because the locked one is yanked."""
    unapproved: set[Pin] = field(default_factory=set)
    """Revisions that wait for a person, and stay only because they are on disk already."""
    leftovers: set[Pin] = field(default_factory=set)
    """Installed copies that are kept because no revision could be chosen."""
    yanked: dict[str, str] = field(default_factory=dict)
    followed: dict[str, str] = field(default_factory=dict)
    """The commit up to which each registry has now been followed."""
    missing: set[str] = field(default_factory=set)
    """What the cache lacks and a fetch might supply, in words."""
