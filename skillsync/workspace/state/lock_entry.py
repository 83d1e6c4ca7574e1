"""One skill's block in the lock."""

from typing import Any, NamedTuple

from skillsync.skill.pin import Pin

DEPENDENCY = "(dependency)"


class LockEntry(NamedTuple):
    pin: Pin
    requested: str
    """The manifest's entry, a subscription's label, or `DEPENDENCY`."""
    unknown: dict[str, Any]
    requires: tuple[str, ...] = ()

    @property
    def is_dependency(self) -> bool:
        return self.requested == DEPENDENCY
