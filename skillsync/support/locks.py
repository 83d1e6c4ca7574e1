"""Locks between processes, which the system releases when the holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from skillsync.support import events, folders

_QUIET_SECONDS = 3


class Busy(Exception):
    """Another process holds a lock that the caller will not wait for."""


@contextmanager
def holding(path: Path, what: str, *, wait: bool = True) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        import filelock

        try:
            with filelock.FileLock(path, timeout=-1 if wait else 0):
                yield
        except filelock.Timeout:
            raise Busy(what) from None
        return
    # Elsewhere, importing filelock would cost a tenth of a whole first install.
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _acquire(descriptor, what, wait)
        yield
    finally:
        _release(descriptor)


@contextmanager
def holding_folder(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock the folder itself: that writes nothing, and binds every user who shares it."""
    with ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(_release, descriptor)
            _acquire(descriptor, str(folder), wait)
        except FileNotFoundError:
            raise
        except OSError:  # Windows and NFS lock only files
            stack.enter_context(holding(path_for(folder), str(folder), wait=wait))
        yield


def is_held(path: Path) -> bool:
    """Test a lock with a shared one, so that two who ask do not take each other for its holder."""
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def path_for(subject: object) -> Path:
    """Return a lock file outside the cache, since the cache may be deleted while a lock is held."""
    return folders.data() / "locks" / folders.key(subject)


def _acquire(descriptor: int, what: str, wait: bool) -> None:
    import fcntl

    deadline = time.monotonic() + _QUIET_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise Busy(what) from None
            time.sleep(0.01)
    events.note(f"Waiting for another skillsync that is using {what}")
    return fcntl.flock(descriptor, fcntl.LOCK_EX)


def _release(descriptor: int) -> None:
    """Unlock and close. Closing alone would leave the lock with any child forked meanwhile."""
    import fcntl

    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)
