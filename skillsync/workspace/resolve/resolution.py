"""The resolver's answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, NotFound
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Subscription

Members = dict[str, list[Revision]]
"""A subscription's skills by name. Namesakes share an entry."""


class Unsubscribed(NotFound):
    """A skill is no longer among those of the subscription that brought it."""


class Choice(NamedTuple):
    """The revision that one skill gets."""

    pin: Pin
    requested: str
    """What asked for it, as the lock records that."""
    requires: tuple[str, ...]
    forced: bool = False
    """Whether it was chosen only because the locked revision is yanked."""
    approved: bool = True
    """False for content that waits for a person, and stays only because it is on disk already."""
    is_leftover: bool = False
    """Whether it is merely the installed copy, kept because no revision could be chosen."""


@dataclass
class Resolution:
    choices: dict[str, Choice] = field(default_factory=dict)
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
    yanked: dict[str, str] = field(default_factory=dict)
    followed: dict[str, str] = field(default_factory=dict)
    """The commit up to which each registry has now been followed."""
    missing: set[str] = field(default_factory=set)
    """What the cache lacks and a fetch might supply, in words."""

    @classmethod
    def of_lock(cls, lock: Lock) -> "Resolution":
        """Return the resolution that changes nothing."""
        return cls({n: Choice(e.pin, e.requested, e.requires) for n, e in lock.entries.items()})
