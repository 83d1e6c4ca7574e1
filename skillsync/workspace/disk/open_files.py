"""Other processes that are writing in a copy while it is replaced."""

import os
import signal
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from skillsync.skill import paths

_SQLITE_HEADER = b"SQLite format 3\0"
_TRANSACTION_SECONDS = 5
_OPEN_SECONDS = 0.1
_IDLE_SECONDS = 600


@contextmanager
def databases_paused(files: Iterable[Path]) -> Iterator[bool]:
    """Hold the write lock of each SQLite database among `files`, and tell whether there is one.

    A database and its journal are one thing under two names, so they must change folders between
    transactions. The block must not open them: closing any descriptor would release the lock.
    """
    databases = [path for path in files if _is_database(path)]
    if not databases:
        yield False
        return
    import sqlite3

    deadline = time.monotonic() + _TRANSACTION_SECONDS
    with ExitStack() as stack:
        for path in databases:
            # A transaction that outlasts the wait is idle, so its journal is carried like any file.
            with suppress(sqlite3.Error):
                opened = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=0)
                stack.enter_context(closing(opened))
                # SQLite's own waiting backs off, and so misses the gaps of a busy writer.
                while not opened.in_transaction and time.monotonic() < deadline:
                    try:
                        opened.execute("BEGIN IMMEDIATE")
                    except sqlite3.OperationalError as error:
                        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                            raise
                        time.sleep(0.0005)
        yield True


def let_opens_finish() -> None:
    """Wait for calls to `open` that had already reached the old folder when it was swapped out.

    Were its files gone by then, SQLite would open them again read-only, and its next write would
    fail. The kernel offers no way to wait for such calls, so this is a pause.
    """
    time.sleep(_OPEN_SECONDS)


def is_writing_in(folder: Path) -> bool:
    """Return whether some process has a file in `folder` open, and may still write to it."""
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not paths.is_by_product(name)]
        if any(_may_be_open(os.path.join(place, n)) for n in names if not paths.is_by_product(n)):
            return True
    return False


def _may_be_open(path: str) -> bool:
    """Ask the kernel. Where it cannot say, a writable file counts until it has long been idle."""
    found = os.lstat(path)
    if not stat.S_ISREG(found.st_mode):
        return False
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(path, "rb", buffering=0) as file:
            # Were the lease broken before it is closed, the usual signal would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:  # a read lease is refused while anyone can write
                return True
            return False
    return bool(found.st_mode & 0o222) and abs(time.time() - found.st_ctime) < _IDLE_SECONDS


def _is_database(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(len(_SQLITE_HEADER))
    except OSError:
        return False
    # It is empty until its first transaction ends.
    return start == _SQLITE_HEADER or (not start and os.path.exists(f"{path}-journal"))
