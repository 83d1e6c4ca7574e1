"""Sharing outcomes in the background, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from skillsync.daemon import polling, state
from skillsync.daemon.journal import Journal
from skillsync.git.source import Source
from skillsync.registry import contact
from skillsync.registry.outcomes import ledger, sharing
from skillsync.registry.read.pool import Pool
from skillsync.support import events
from skillsync.support.errors import AccessDenied, Error

# Commands that show the team's counts fetch them, so the daemon can do that rarely.
_POLLS_A_FETCH = 10


class OutcomeSharer(events.Listener):
    def __init__(
        self, interval: float, journal: Journal, followed: Callable[[], list[Source]]
    ) -> None:
        self._interval = interval
        self._journal = journal
        self._followed = followed
        self._stopped = threading.Event()
        self._fetched: dict[str, float] = {}
        self._backoff: dict[str, tuple[int, float]] = {}
        """The failures in a row, and when to try again."""
        self._said: set[str] = set()
        threading.Thread(target=self._run, name="share outcomes", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def warn(self, text: str) -> None:
        if text not in self._said and not self._stopped.is_set():
            self._said.add(text)
            self._journal.warn(text)

    def _run(self) -> None:
        with events.listening(self):
            while not self._stopped.wait(self._interval):
                with suppress(Error, OSError):  # a pass reports a config that cannot be read
                    for source in [] if state.pause_flag().exists() else self._due():
                        self._exchange(source)

    def _due(self) -> list[Source]:
        now, pool = time.monotonic(), Pool()
        stale = now - _POLLS_A_FETCH * self._interval
        due = [s for s in self._followed() if self._fetched.setdefault(s.repository, now) < stale]
        due += [pool.reachable(s) for s in ledger.waiting() if contact.may_contact(s, pool.config)]
        return [
            source
            for key, source in {source.repository: source for source in due}.items()
            if self._backoff.get(key, (0, 0))[1] <= now
            # While its poller is backing off, so does this.
            and not (contact.outage(source) and key in self._fetched)
        ]

    def _exchange(self, source: Source) -> None:
        key, refused = source.repository, True
        try:
            obstacle = sharing.exchange(source).obstacle
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one failure
            obstacle, refused = str(error), isinstance(error, AccessDenied)
        if key in self._fetched:
            self._fetched[key] = time.monotonic()
        failures, _ = self._backoff.pop(key, (0, 0))
        if obstacle:
            self.warn(f"outcomes for {source.name} stay on this machine for now: {obstacle}")
            wait = polling.delay(self._interval, failures + 1, refused=refused)
            self._backoff[key] = failures + 1, time.monotonic() + wait
