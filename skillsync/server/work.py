"""Running the core off the event loop. What may wait for a Git host has threads of its own."""

import asyncio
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
_turns = {slow: RunVar[asyncio.Semaphore](f"slow={slow}") for slow in _THREADS}
_readers = futures.ThreadPoolExecutor(_THREADS[False], "reader")


async def run(job: Callable[[], T], *, slow: bool = False) -> tuple[T, list[str]]:
    """The result, and what the core said on the way."""

    def heard() -> tuple[T, list[str]]:
        with events.listening(collector := Collector()):
            return job(), list(dict.fromkeys(collector.warnings + collector.notes))

    if _turns[slow].get(None) is None:
        _turns[slow].set(asyncio.Semaphore(_THREADS[slow]))
    async with _turns[slow].get():
        if slow:
            return await anyio.to_thread.run_sync(heard)
        # Side by side, the loop and a reader trade the interpreter at every system call and
        # halve each other's speed. So the loop stands still, unless the job proves long.
        future = _readers.submit(copy_context().run, heard)
        try:
            future.exception(_BRIEF_SECONDS)
        except TimeoutError:
            await anyio.to_thread.run_sync(futures.wait, [future])
        return future.result()
