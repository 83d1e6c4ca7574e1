"""Which workspace a command works in."""

import os
from pathlib import Path
from typing import NamedTuple

from skillsync.support import folders
from skillsync.support.errors import UsageError

MANIFEST = "skillsync.toml"
LOCK = "skillsync.lock"


class Workspace(NamedTuple):
    root: Path
    """The folder of the manifest and the lock."""
    is_global: bool = False
    claude_folder: str | None = None
    """`$CLAUDE_CONFIG_DIR`, which the daemon and cron do not inherit from the shell."""

    @property
    def manifest(self) -> Path:
        return self.root / MANIFEST

    @property
    def lock(self) -> Path:
        return self.root / LOCK

    def writable(self, file: Path) -> Path:
        """Return where to write: through the user's link, but not a cloned one that leads out."""
        real = file.resolve()
        return real if self.is_global or real.is_relative_to(self.root) else file


def find(*, is_global: bool = False, start: Path | None = None) -> Workspace:
    """Return the workspace at the nearest manifest or Git root above `start`, else at `start`."""
    if is_global:
        chosen = os.environ.get("CLAUDE_CONFIG_DIR")
        claude_folder = os.path.abspath(os.path.expanduser(chosen)) if chosen else None
        return Workspace(folders.config().resolve(), True, claude_folder)
    start = (start or Path.cwd()).resolve()
    root = _nearest(start, MANIFEST, ".git") or start
    return find(is_global=True) if is_own(root) else Workspace(root)


def here() -> Workspace:
    """Return the project whose root is the current folder, whatever lies above it."""
    root = Path.cwd().resolve()
    if is_own(root):
        raise UsageError(
            f"{root} stands for your own workspace, so it cannot be a project",
            "Pass -g instead of --here.",
        )
    return Workspace(root)


def is_own(root: Path) -> bool:
    """Return whether a project there would share its targets or files with the user's workspace."""
    return root in (Path.home().resolve(), folders.config().resolve())


def checkout_around(folder: Path) -> Path | None:
    """Return the root of the Git checkout that a folder is in, if it is in one."""
    return _nearest(folder, ".git")


def _nearest(start: Path, *names: str) -> Path | None:
    """Return the nearest folder, from `start` up, that holds one of these names."""
    home = Path.home().resolve()
    for folder in (start, *start.parents):
        if folder == home:  # a dotfiles repository does not make every folder one project
            break
        if any((folder / name).exists() for name in names):
            return folder
    return None
