"""Running the core off the event loop. What may wait for a Git host has threads of its own."""

from collections.abc import Callable
from concurrent import futures
from contextvars import copy_context
from typing import TypeVar

import anyio
from anyio.lowlevel import RunVar

from skillsync.support import events
from skillsync.support.events import Collector

T = TypeVar("T")

_THREADS = {False: 4, True: 16}
_BRIEF_SECONDS = 0.02
_limiters = {slow: RunVar[anyio.CapacityLimiter](f"slow={slow}") for slow in _THREADS}
_readers = futures.ThreadPoolExecutor(_THREADS[False], "reader")


async def run(job: Callable[[], T], *, slow: bool = False) -> tuple[T, list[str]]:
    """The result, and what the core said on the way."""

    def heard() -> tuple[T, list[str]]:
        with events.listening(collector := Collector()):
            return job(), list(dict.fromkeys(collector.warnings + collector.notes))

    if _limiters[slow].get(None) is None:
        _limiters[slow].set(anyio.CapacityLimiter(_THREADS[slow]))
    if slow:
        return await anyio.to_thread.run_sync(heard, limiter=_limiters[slow].get())
    async with _limiters[slow].get():
        # Side by side, the loop and a reader trade the interpreter at every system call and
        # halve each other's speed. So the loop stands still, unless the job proves long.
        future = _readers.submit(copy_context().run, heard)
        if not futures.wait([future], _BRIEF_SECONDS).done:
            await anyio.to_thread.run_sync(futures.wait, [future])
        return future.result()
