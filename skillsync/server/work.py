"""Running the core off the event loop. What may wait for a Git host has threads of its own."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import anyio

from skillsync.support import events
from skillsync.support.errors import DamagedFile, Error
from skillsync.support.events import Collector

T = TypeVar("T")

_READERS = 4
_BRIEF_SECONDS = 0.02
_slow = anyio.CapacityLimiter(16)
_readers = futures.ThreadPoolExecutor(_READERS, "reader")
_waiting = deque[tuple[Callable[[], Any], futures.Future[Any]]]()
_busy: set[futures.Future[None]] = set()


async def run(
    job: Callable[[], T], *, slow: bool = False, threads: anyio.CapacityLimiter | None = None
) -> tuple[T, list[str]]:
    """Return the result of `job`, with its warnings and notes.

    A `slow` one may wait for Git. It takes one of `threads`, or else of those that all such share.
    """

    def collecting() -> tuple[T, list[str]]:
        with events.listening(collector := Collector()):
            return job(), list(dict.fromkeys(collector.warnings + collector.notes))

    if slow:
        return await anyio.to_thread.run_sync(collecting, limiter=threads or _slow)
    future = futures.Future[tuple[T, list[str]]]()
    _waiting.append((partial(copy_context().run, collecting), future))
    try:
        await asyncio.sleep(0)  # so that this turn's requests cross to a thread together
    finally:
        _hand_over()
    return future.result() if future.done() else await asyncio.wrap_future(future)


def for_reader(error: Exception) -> Error:
    """Return an error as a team server's reader may see it, without the server's own paths."""
    if isinstance(error, Error) and not isinstance(error, DamagedFile):
        return error
    return Error("the server cannot use its own files", "Tell whoever runs it.")


def _hand_over() -> None:
    """Give the waiting jobs to a reader thread, and block the loop while it makes progress.

    Side by side, the two trade the GIL at every system call: with `anyio.to_thread`, a call takes
    20 to 60% more of the processor. A job that proves long is left to its thread.
    """
    while left := len(_waiting):
        _busy.difference_update([one for one in _busy if one.done()])
        _busy.add(reader := _readers.submit(_drain))
        if len(_busy) > _READERS:
            return
        while not futures.wait([reader], _BRIEF_SECONDS).done and len(_waiting) < left:
            left = len(_waiting)


def _drain() -> None:
    with suppress(IndexError):
        while True:
            job, future = _waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:  # noqa: BLE001 - raised again where it is awaited
                    future.set_exception(error)
