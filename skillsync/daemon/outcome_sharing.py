"""Exchanging outcomes and reports with registries in the background, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from skillsync.daemon import state
from skillsync.daemon.journal import Journal
from skillsync.daemon.polling import Poller
from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.registry import contact, pace
from skillsync.registry.outcomes import background, reporting, sharing
from skillsync.support import events
from skillsync.support.errors import AccessDenied, Failure
from skillsync.workspace.browse import inventory

_INVENTORY_SECONDS = 3600
_MEANWHILE = {"outcomes": "stay on this machine", "roll-outs": "go no further here"}


class OutcomeSharer(events.Listener):
    def __init__(
        self, interval: float | None, journal: Journal, pollers: Callable[[], list[Poller]]
    ) -> None:
        """With an `interval`, counts are pushed that often. Without, they wait for their turn."""
        self._takes_turns = interval is None
        self._interval = interval or pace.DEFAULT_INTERVAL
        self._journal = journal
        self._pollers = pollers
        self._stopped = threading.Event()
        self._next_fetch: dict[str, float] = {}
        self._backoff: dict[tuple[str, str], tuple[pace.Backoff, float]] = {}
        """For each kind of work that has failed with a registry, when to try again."""
        self._said: set[str] = set()
        self._next_inventory = 0.0
        threading.Thread(target=self._run, name="share outcomes", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def copies_changed(self) -> None:
        self._next_inventory = 0

    def warn(self, text: str) -> None:
        if text not in self._said and not self._stopped.is_set():
            self._said.add(text)
            self._journal.warn(text)

    def _run(self) -> None:
        with events.listening(self):
            while not self._stopped.wait(self._interval):
                with suppress(Failure, OSError):  # a pass reports a config that cannot be read
                    if not state.pause_flag().exists():
                        self._tick()

    def _tick(self) -> None:
        now, due = time.monotonic(), []
        for poller in self._pollers():
            source, releases = poller.job.source, poller.releases
            is_stale = self._is_stale(poller, now)
            if releases.has_stages and (is_stale or releases.is_due(poller.schedule.machines)):
                self._attempt("roll-outs", source, partial(self._check_rollouts, poller))
            elif is_stale:
                due.append(source)
        self._update_reports(now)
        due += [s for s in background.waiting() if not self._takes_turns or background.is_due(s)]
        for source in {source.repository: source for source in due}.values():
            self._attempt("outcomes", source, partial(self._exchange, source))

    def _update_reports(self, now: float) -> None:
        if now < self._next_inventory:
            reporting.add_loads()
            return
        self._next_inventory = now + _INVENTORY_SECONDS
        inventory.update_reports()
        for notice in inventory.notices(to_person=False):
            self.warn(notice)

    def _is_stale(self, poller: Poller, now: float) -> bool:
        """Return whether to fetch the team's counts. Commands that show them do, so it is rare."""
        key = poller.job.source.repository
        if now < self._next_fetch.setdefault(key, now + poller.schedule.counts_wait(first=True)):
            return False
        self._next_fetch[key] = now + poller.schedule.counts_wait()
        return True

    def _check_rollouts(self, poller: Poller) -> None:
        source = poller.job.source
        self._next_fetch[source.repository] = time.monotonic() + poller.schedule.counts_wait()
        poller.releases.check(source)
        poller.changed()

    def _exchange(self, source: Source) -> None:
        exchange = background.exchange if self._takes_turns else sharing.exchange
        if obstacle := exchange(source).obstacle:
            raise AccessDenied(obstacle)

    def _attempt(self, subject: str, source: Source, work: Callable[[], None]) -> None:
        """Do one kind of work with a registry, unless that or its poller is backing off."""
        key = subject, source.repository
        backoff, again = self._backoff.get(key, (pace.Backoff(), 0))
        is_down = contact.outage(source) and source.repository in self._next_fetch
        if is_down or time.monotonic() < again:
            return
        try:
            with transport.in_background():
                work()
            self._backoff.pop(key, None)
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one failure
            self.warn(f"{subject} for {source.name} {_MEANWHILE[subject]} for now: {error}")
            backoff.failed(error)
            self._backoff[key] = backoff, time.monotonic() + backoff.wait(self._interval)
