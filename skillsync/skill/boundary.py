"""How far a symlink in a skill's folder on disk may reach."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skillsync.skill import paths
from skillsync.support.errors import BadSkill

_REPLACE = "Replace it with the real content."


class Boundary(NamedTuple):
    """The folder around a skill from which its links may bring content."""

    root: Path
    """With no symlink in it."""
    label: str = "the source's folder"
    is_tracked: Callable[[str], bool] = lambda path: True
    """Tells, of a path from `root`, whether Git tracks it or something below it."""

    def shares(self, real: Path) -> bool:
        """Return whether a path below `root` is meant for others to see."""
        parts = real.relative_to(self.root).parts
        return not any(map(paths.is_junk, parts)) and self.is_tracked("/".join(parts))

    def check(self, link: str, real: Path) -> None:
        """Refuse the link at the skill's path `link`, unless it may bring what is at `real`."""
        if not real.is_relative_to(self.root):
            raise BadSkill(f"the symlink {link} leaves the package and {self.label}", _REPLACE)
        target = real.relative_to(self.root).as_posix()
        if real.is_symlink():  # resolving stops at a link only when it leads back to itself
            raise BadSkill(f"the symlink {link} loops", _REPLACE)
        if not os.path.exists(real):
            raise BadSkill(f"the symlink {link} points to nothing in {self.label}", _REPLACE)
        if any(map(paths.is_junk, target.split("/"))):
            cause = f"the symlink {link} points to {target}, which is never published"
            raise BadSkill(cause, "Remove the link.")
        if not self.is_tracked(target):
            raise BadSkill(
                f"the symlink {link} points to {target}, which Git does not track",
                "If it is meant for others, add it with `git add`. Otherwise remove the link.",
            )
