"""Which workspace a command works in."""

import os
from pathlib import Path
from typing import NamedTuple

from skillsync.support import folders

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
    here, home = (start or Path.cwd()).resolve(), Path.home().resolve()
    root = here
    for folder in (here, *here.parents):
        if folder == home:  # a dotfiles repository does not make every folder one project
            break
        if (folder / MANIFEST).exists() or (folder / ".git").exists():
            root = folder
            break
    # A project in the home folder would have the same targets as the user's own workspace.
    own = root in (home, folders.config().resolve())
    return find(is_global=True) if own else Workspace(root)
