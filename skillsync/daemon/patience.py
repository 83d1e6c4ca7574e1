"""When to leave a workspace, or one copy in it, alone for a while."""

import time
from pathlib import Path

from skillsync.workspace import lock, manifest
from skillsync.workspace.records import Record

_STUCK_GIT_SECONDS = 60
UNSURE_SECONDS = 1.5
_REPAIRS = 10
_SECONDS_A_REPAIR = 300


def git_is_working(root: Path) -> bool:
    """Midway through a checkout, the manifest, the lock and vendored copies disagree."""
    dot_git = next((p / ".git" for p in (root, *root.parents) if (p / ".git").exists()), None)
    try:
        if dot_git and dot_git.is_file():
            dot_git = dot_git.parent / dot_git.read_text().removeprefix("gitdir:").strip()
        age = time.time() - (dot_git / "index.lock").stat().st_mtime if dot_git else None
    except (OSError, ValueError):
        return False
    return age is not None and age < _STUCK_GIT_SECONDS


def looks_unfinished(record: Record) -> bool:
    """Whether a file may be half written, or the workspace half deleted."""
    workspace = record.workspace
    if not workspace.manifest.exists():
        return True
    locked = lock.load(workspace.lock)
    if locked.entries and not all(target.exists() for target in record.targets):
        return True
    return not locked.exists or bool(lock.stale(locked, manifest.load(workspace.manifest)))


class Allowance:
    """A skill that rewrites its own files would otherwise be fought, and rescued, without end."""

    def __init__(self) -> None:
        self._repaid_at: dict[Path, float] = {}

    def spend(self, copy: Path) -> None:
        now = time.monotonic()
        self._repaid_at[copy] = max(self._repaid_at.get(copy, now), now) + _SECONDS_A_REPAIR

    def exhausted(self) -> dict[Path, float]:
        """The copies that are to be left alone, and until when."""
        now = time.monotonic()
        self._repaid_at = {copy: at for copy, at in self._repaid_at.items() if at > now}
        credit = (_REPAIRS - 1) * _SECONDS_A_REPAIR
        return {copy: at - credit for copy, at in self._repaid_at.items() if at - credit > now}
