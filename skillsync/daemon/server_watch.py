"""Holding a request open at a team server, so that its news arrives at once."""

import random
import threading
import time
from collections.abc import Callable

from skillsync.daemon import state
from skillsync.git.source import Source
from skillsync.registry import pace
from skillsync.registry.remote.client import Client

_SHORTEST_SECONDS = 1.0


class ServerWatch:
    """Calls `changed` when the server's answer changes, or when it stops or starts answering.

    It fetches nothing and reports no failure: the poll that it brings about does both.
    """

    def __init__(self, source: Source, changed: Callable[[], None]) -> None:
        self.source = source
        self.answer: tuple[str, str | None] | None = None
        """The server's newest commit and since when it is stale. None while that is not known."""
        self._changed = changed
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name=f"watch {source.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        client, rest = Client(self.source), _SHORTEST_SECONDS
        while not self._stopped.is_set():
            started, before = time.monotonic(), self.answer
            try:
                is_paused = state.pause_flag().exists()
                self.answer = (
                    None if is_paused else client.wait_for_news(before[0] if before else None)
                )
                rest = _SHORTEST_SECONDS
            except Exception:  # noqa: BLE001 - the thread must outlive any one failure
                self.answer, started = None, time.monotonic()
                client = Client(self.source)  # the token may be renewed meanwhile
                rest = min(rest * 2, pace.DEFAULT_INTERVAL)
            if self.answer != before and not self._stopped.is_set():
                self._changed()
            self._stopped.wait(rest * random.uniform(0.5, 1) - (time.monotonic() - started))
