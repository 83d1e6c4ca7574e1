"""One skill's revision and what asked for it: in the lock, an override or a resolution."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skillsync.skill.pin import Pin

DEPENDENCY = "(dependency)"


class LockEntry(NamedTuple):
    pin: Pin
    requested: str
    """The manifest's entry, a subscription's label, or `DEPENDENCY`."""
    requires: tuple[str, ...] = ()
    unknown: Mapping[str, Any] = {}

    @property
    def is_dependency(self) -> bool:
        return self.requested == DEPENDENCY
