"""Folders of links that stand in for the user's, with some entries left out or changed."""

import os
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from threading import Lock

from skillsync.evals.agents import settings
from skillsync.support import files

_SAVING = Lock()


class Change(Enum):
    LEFT_OUT = auto()
    CLEANED = auto()
    """A private copy of a file of settings, as `settings.cleaned` gives it."""
    LOGIN = auto()
    """A link that the agent may replace with a file, when it renews a token."""


Changes = Mapping[str, Change]
"""By relative path."""


class StandIns:
    """The stand-ins of one run."""

    def __init__(self, holder: Path) -> None:
        self.holder = holder
        self._logins: dict[Path, Path] = {}

    def make(self, name: str, real: Path, changes: Changes) -> str:
        """Make a stand-in for a folder, and return its path."""
        self._fill(self.holder / name, real, changes)
        return str(self.holder / name)

    def keep_logins(self) -> None:
        """Save each login that was renewed here, since the old one may no longer work."""
        for here, real in self._logins.items():
            with _SAVING, suppress(FileNotFoundError):  # the user or the agent has logged out
                is_renewed = not here.is_symlink() and settings.read(here)
                if is_renewed and here.stat().st_mtime_ns >= real.stat().st_mtime_ns:
                    files.replace(real.resolve(), here.read_bytes(), private=True)

    def _fill(self, at: Path, real: Path, changes: Changes) -> None:
        at.mkdir(0o700)
        for name in _entries(real):
            if (inner := inside(name, changes)) and os.path.isdir(real / name):
                self._fill(at / name, real / name, inner)
            else:
                self.add(at / name, real / name, changes.get(name))

    def add(self, at: Path, real: Path, change: Change | None) -> None:
        """Make the stand-in for one entry."""
        if change is Change.CLEANED and (content := settings.cleaned(real)):
            files.create(at, content, 0o600)
        elif change is not Change.LEFT_OUT:
            at.symlink_to(real)
        if change is Change.LOGIN:
            self._logins[at] = real


def below(folder: str, changes: Changes) -> Changes:
    """Return a folder's changes as its parent would list them."""
    return {f"{folder}/{path}": change for path, change in changes.items()}


def inside(folder: str, changes: Changes) -> Changes:
    """Return the changes within a folder, as it would list them."""
    start = f"{folder}/"
    return {path[len(start) :]: one for path, one in changes.items() if path.startswith(start)}


def _entries(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # the agent would find none
        return []
