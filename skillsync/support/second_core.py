"""Working ahead on another core, in a forked process, since Python's threads share one.

It is only ever a shortcut. Nobody waits for the child, and whatever it has not got to, or has
failed at, is done in the usual way by whoever needs it.
"""

import gc
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Generic, NoReturn, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MOST_BYTES = 64 << 20
_LENGTH_BYTES = 8

_children: list[int] = []


class Ahead(Generic[K, V]):
    """The results that a child process has ready."""

    def __init__(self, work: Callable[[], Iterable[tuple[K, V]]]) -> None:
        """Start `work` in a child, if that is safe and of use here. It must change nothing."""
        self._ready: dict[K, V] = {}
        self._results: int | None = None
        self._read = 0
        if not _can_fork():
            return
        with suppress(OSError):
            self._results, parent = os.memfd_create("skillsync"), os.getpid()
            weakref.finalize(self, os.close, self._results)
            if (child := os.fork()) == 0:
                _serve(work, self._results, parent)
            _children.append(child)

    def take(self, key: K) -> V | None:
        """Return a result if it is ready, and forget it."""
        import pickle  # an install with nothing to do need not load it

        while key not in self._ready and (record := self._next_record()):
            found, value = pickle.loads(record)
            self._ready[found] = value
        return self._ready.pop(key, None)

    def _next_record(self) -> bytes | None:
        if self._results is None:
            return None
        start = self._read + _LENGTH_BYTES
        if (written := os.fstat(self._results).st_size) < start:
            return None
        length = int.from_bytes(os.pread(self._results, _LENGTH_BYTES, self._read))
        if written < start + length:
            return None
        self._read = start + length
        return os.pread(self._results, length, start)


def stop_all() -> None:
    """End every child. What they have ready can still be taken."""
    while _children:
        child = _children.pop()
        with suppress(ChildProcessError):  # the program may be one that reaps every child
            if os.waitpid(child, os.WNOHANG) == (0, 0):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _can_fork() -> bool:
    # macOS's own libraries do not survive a fork, and another thread may be holding a lock.
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    return hasattr(os, "memfd_create") and len(os.sched_getaffinity(0)) > 1


def _serve(work: Callable[[], Iterable[object]], results: int, parent: int) -> NoReturn:
    """Write each result, until there is enough or the parent has gone. No error gets out."""
    try:
        import pickle

        gc.freeze()  # a collection could finalize the parent's objects, and so close their files
        with open(results, "wb") as output:
            for result in work():
                record = pickle.dumps(result)
                if os.getppid() != parent or output.tell() + len(record) > _MOST_BYTES:
                    break
                output.write(len(record).to_bytes(_LENGTH_BYTES) + record)
                output.flush()
    finally:
        os._exit(0)
