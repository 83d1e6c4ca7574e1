"""The files through which the daemon and its commands know of each other."""

from pathlib import Path
from typing import Any

from skillsync.support import folders, formats, locks

_HINT = "Delete that file; the daemon writes it again."


def folder() -> Path:
    return folders.data() / "daemon"


def lock() -> Path:
    return folder() / "lock"


def pass_lock() -> Path:
    """Return the lock held during each pass, so that `pause` can wait for the one under way."""
    return folder() / "pass"


def pause_flag() -> Path:
    return folder() / "paused"


def log() -> Path:
    return folder() / "daemon.log"


def report() -> Path:
    return folder() / "status.json"


def running() -> dict[str, Any] | None:
    """Return the running daemon's last report. The lock, not the file, says that it runs."""
    if not locks.is_held(lock()):
        return None
    table = formats.read(report(), _HINT)
    return table.data if table else {}
