"""When to leave a workspace, or one copy in it, alone for a while."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

from skillsync.workspace.state import lock, manifest
from skillsync.workspace.state.records import Record

_STUCK_GIT_SECONDS = 60
_CLOCK_SKEW_SECONDS = 5
_SETTLE_SECONDS = 1.5
_LONGEST_SETTLE_SECONDS = 60
_REPAIRS = 10
_SECONDS_A_REPAIR = 300


def git_is_working(root: Path) -> bool:
    """Return whether Git is at work: in mid-checkout, manifest, lock and copies disagree."""
    dot_git = next((p / ".git" for p in (root, *root.parents) if (p / ".git").exists()), None)
    try:
        if dot_git and dot_git.is_file():
            dot_git = dot_git.parent / dot_git.read_text().removeprefix("gitdir:").strip()
        age = time.time() - (dot_git / "index.lock").stat().st_mtime if dot_git else None
    except (OSError, ValueError):
        return False
    # A lock from the future was left before the clock was set back.
    return age is not None and -_CLOCK_SKEW_SECONDS < age < _STUCK_GIT_SECONDS


class SettleTimer:
    """Delays a pass while a file may be half written, or the workspace half deleted."""

    def __init__(self) -> None:
        self.last_activity = time.monotonic()
        self._since: float | None = None
        self._mark: int | None = None
        self._marked_at = 0.0

    def lasts_until(self, record: Record, mark: int | None) -> float | None:
        """Return when to try again, or None to go ahead. `mark` is `background_pass.signature`."""
        now, latest = time.monotonic(), -math.inf
        if mark != self._mark:
            self._mark, self._marked_at = mark, now
        workspace = record.workspace
        locked = lock.load(workspace.lock) if workspace.manifest.exists() else None
        if not (locked and locked.exists) or lock.stale(locked, manifest.load(workspace.manifest)):
            latest = self._marked_at
        if locked and locked.entries and not all(target.exists() for target in record.targets):
            latest = max(latest, self.last_activity, now - _seconds_idle(workspace.root))
        self._since = self._since or now
        ready = min(latest + _SETTLE_SECONDS, self._since + _LONGEST_SETTLE_SECONDS)
        if ready > now:
            return ready
        self._since = None
        return None


def _seconds_idle(root: Path) -> float:
    """Return the time since a subfolder changed. `rm -rf` can be long in an unwatched one."""
    latest = -math.inf
    with suppress(OSError), os.scandir(root) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    latest = max(latest, entry.stat().st_ctime)
    return abs(time.time() - latest)


class RepairBudget:
    """Limits repairs, or a skill that rewrites its own files would be rescued without end."""

    def __init__(self) -> None:
        self._repaid_at: dict[Path, float] = {}

    def spend(self, copy: Path) -> None:
        now = time.monotonic()
        self._repaid_at[copy] = max(self._repaid_at.get(copy, now), now) + _SECONDS_A_REPAIR

    def exhausted(self) -> dict[Path, float]:
        """Return the copies that are to be left alone, and until when."""
        now = time.monotonic()
        self._repaid_at = {copy: at for copy, at in self._repaid_at.items() if at > now}
        credit = (_REPAIRS - 1) * _SECONDS_A_REPAIR
        return {copy: at - credit for copy, at in self._repaid_at.items() if at - credit > now}
