"""Running the core off the event loop. What may wait for a Git host has threads of its own."""

from collections.abc import Callable
from typing import TypeVar

import anyio
from anyio.lowlevel import RunVar

from skillsync.support import events
from skillsync.support.events import Collector

T = TypeVar("T")

# Reading is bound by the processor, where more threads would only fight over the interpreter.
_THREADS = {False: 2, True: 16}
_limiters = {slow: RunVar[anyio.CapacityLimiter](f"slow={slow}") for slow in _THREADS}


async def run(job: Callable[[], T], *, slow: bool = False) -> tuple[T, list[str]]:
    """The result, and what the core said on the way."""

    def heard() -> tuple[T, list[str]]:
        with events.listening(collector := Collector()):
            return job(), list(dict.fromkeys(collector.warnings + collector.notes))

    if _limiters[slow].get(None) is None:
        _limiters[slow].set(anyio.CapacityLimiter(_THREADS[slow]))
    return await anyio.to_thread.run_sync(heard, limiter=_limiters[slow].get())
