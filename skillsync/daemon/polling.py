"""One thread for each registry, so that one that hangs delays no other."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from skillsync.daemon import state, watched_paths
from skillsync.daemon.journal import Journal
from skillsync.daemon.watching import WatchRequest
from skillsync.git import transport
from skillsync.registry import contact
from skillsync.support.errors import AccessDenied, Error, Failure
from skillsync.workspace.commands import fetching
from skillsync.workspace.commands.fetching import FetchJob

_LONGEST_WAIT = 300
_LONGEST_WAIT_WHEN_REFUSED = 3600
_SETTLE_SECONDS = 0.02
# A poll sees only branches move, not a new default branch, a moved tag or a rotten cache.
_POLLS_A_FETCH = 10


def delay(interval: float, failures: int, *, refused: bool) -> float:
    """Return the wait before the next try. It is far longer after a refusal, lest accounts lock."""
    doubled: float = interval * 2 ** min(failures, 20)
    if refused:
        seconds = min(doubled * 15, max(interval, _LONGEST_WAIT_WHEN_REFUSED))
    else:
        seconds = min(doubled, max(interval, _LONGEST_WAIT))
    return seconds * random.uniform(0.8, 1)


class Poller:
    def __init__(
        self, job: FetchJob, interval: float, journal: Journal, changed: Callable[[], None]
    ) -> None:
        self.job = job
        self._interval = interval
        self._journal = journal
        self._changed = changed
        self._wake = threading.Event()
        self._stopped = False
        self._seen: object = None
        self._fetched: object = None
        self._forced = False
        self._polls_unfetched = 0
        self._failures = 0
        self._refused = False
        self._recorded = False
        threading.Thread(target=self._run, name=f"poll {job.source.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def follow(self, job: FetchJob) -> None:
        before, self.job = self.job, job
        if job.source != before.source:  # another transport, which has not failed yet
            self._wake.set()
        if job.entries - before.entries:
            self.fetch_soon()

    def fetch_soon(self) -> None:
        """Fetch what a workspace lacks at the next poll, which is now unless it is backing off."""
        self._forced = True
        if not self._failures:
            self._wake.set()

    def poll_now(self, path: str | None = None) -> None:
        self._wake.set()

    def watch_requests(self) -> Iterator[WatchRequest]:
        source = self.job.source
        if source.path is None:
            return
        root = Path(os.path.realpath(source.path))
        try:
            is_plain = source.is_plain_folder
        except OSError:  # the poll reports it
            return
        if is_plain:
            yield WatchRequest(root, True, self.poll_now)
            return
        git_dir = root / ".git" if os.path.isdir(root / ".git") else root
        yield WatchRequest(git_dir, False, self._notice_in_git)
        yield WatchRequest(git_dir / "refs/heads", True, self._notice_in_git)
        yield WatchRequest(git_dir / "reftable", False, self._notice_in_git)

    def _notice_in_git(self, path: str | None) -> None:
        if not (path or "").endswith((".lock", "/index")):
            self._wake.set()

    def _run(self) -> None:
        while not self._stopped:
            started = time.monotonic()
            if not state.pause_flag().exists():
                self._attempt()
            spent = 0 if self._failures else time.monotonic() - started
            wait = delay(self._interval, self._failures, refused=self._refused) - spent
            self._rest(time.monotonic() + max(wait, self._interval / 10))
            self._wake.clear()

    def _rest(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            if self._wake.wait(min(left, self._interval)):
                time.sleep(_SETTLE_SECONDS)
                return
            # A command that got through shows that the credentials have been mended.
            with suppress(Failure, OSError):
                if self._refused and self._recorded and not contact.outage(self.job.source):
                    return

    def _attempt(self) -> None:
        source = self.job.source
        try:
            self._poll()
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one failure
            if self._stopped:  # we ended the transfer ourselves
                return
            known = error if isinstance(error, Failure) else Error(f"{source}: {error!r}")
            if not self._failures:
                self._journal.warn(str(known))
            self._failures, self._refused = self._failures + 1, isinstance(error, AccessDenied)
            self._recorded = False
            with suppress(Failure, OSError):
                contact.failed(source, known)
                self._recorded = True
        else:
            if self._failures:
                self._journal.note(f"{source} answers again")
            self._failures, self._refused = 0, False

    def _poll(self) -> None:
        job = self.job
        forced, self._forced = self._forced, False
        current = self._heads()
        self._polls_unfetched += 1
        has_news = forced or self._failures or current != self._seen or fetching.is_incomplete(job)
        if has_news or self._polls_unfetched >= _POLLS_A_FETCH:
            try:
                fetched = fetching.fetch(job)
            except (Failure, OSError):  # it has just answered, so the cache may have been deleted
                fetched = fetching.fetch(job)
            if has_news or fetched != self._fetched:
                self._changed()
            self._seen, self._fetched, self._polls_unfetched = current, fetched, 0
        contact.answered(job.source)

    def _heads(self) -> object:
        source = self.job.source
        if source.path and source.is_plain_folder:
            return watched_paths.signature(map(str, source.path.rglob("*")))
        return transport.heads(source)
