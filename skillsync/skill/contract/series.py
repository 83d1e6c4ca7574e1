"""Series of compatible versions, such as all of 2.x, or all of 0.3.x."""

import re
from typing import NamedTuple

from semantic_version import Version

from skillsync.skill import versions

_WRITTEN = re.compile(r"([0-9]{1,9})|0\.([0-9]{1,9})")


class Series(NamedTuple):
    major: int = 0
    minor: int = 0
    """Counts only before 1.0, as it does for a caret range."""

    def __str__(self) -> str:
        return f"0.{self.minor}" if self.minor else str(self.major)


def version(label: str | None) -> Version | None:
    """Parse a label as a version. Return None for a date too, which only looks like one."""
    return versions.parse(label) if label and versions.caret(label) else None


def from_label(label: str | None) -> Series:
    """Return a label's series. No label, or one that is not a version, gives the first."""
    found = version(label)
    return Series(found.major, 0 if found.major else found.minor) if found else Series()


def parse(written: str) -> Series | None:
    found = _WRITTEN.fullmatch(written)
    return Series(int(found[1] or 0), int(found[2] or 0)) if found else None
