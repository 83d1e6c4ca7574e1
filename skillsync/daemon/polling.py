"""One thread for each registry, so that one that hangs delays no other."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from skillsync.daemon import state, watched_paths
from skillsync.daemon.journal import Journal
from skillsync.daemon.schedule import PollSchedule
from skillsync.daemon.server_watch import ServerWatch
from skillsync.daemon.watching import WatchRequest
from skillsync.git import transport
from skillsync.git.failures import Overloaded
from skillsync.registry import contact, pace
from skillsync.registry.outcomes import fleet
from skillsync.registry.rollouts.watch import ReleaseWatch
from skillsync.support.errors import Error, Failure
from skillsync.workspace.commands import fetching
from skillsync.workspace.commands.fetching import FetchJob

_SETTLE_SECONDS = 0.02


class Poller:
    def __init__(
        self, job: FetchJob, interval: float | None, journal: Journal, changed: Callable[[], None]
    ) -> None:
        self.job = job
        self.schedule = PollSchedule(interval)
        self.warning: str | None = None
        """Why it does not keep the pace that the registry asks for."""
        self.releases = ReleaseWatch()
        self.changed = changed
        """Asks for a pass over each workspace that uses the registry."""
        self._journal = journal
        self._wake = threading.Event()
        self._stopped = False
        self._seen: object = None
        self._fetched: object = None
        self._forced = False
        self._polls_unfetched = 0
        self._recorded = False
        self._watch: ServerWatch | None = None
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
        if not self.schedule.backoff.failures:
            self._wake.set()

    def poll_now(self, path: str | None = None) -> None:
        self._wake.set()

    def watch_requests(self) -> Iterator[WatchRequest]:
        source = self.job.source
        if source.path is None:
            return
        root = Path(os.path.realpath(source.path))
        if source.is_archive:
            yield WatchRequest(root.parent, False, partial(self._notice_file, str(root)))
            return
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

    def _notice_file(self, file: str, path: str | None) -> None:
        if path in (None, file):
            self._wake.set()

    def _notice_in_git(self, path: str | None) -> None:
        if not (path or "").endswith((".lock", "/index")):
            self._wake.set()

    def _run(self) -> None:
        self._read_machines()
        self._rest(self.schedule.first_wait())
        while not self._stopped:
            self._wake.clear()
            self._watch_server()
            started = time.monotonic()
            with transport.in_background() as requests:
                if not state.pause_flag().exists():
                    self._attempt(requests)
            spent = 0 if self.schedule.backoff.failures else time.monotonic() - started
            wait = self.schedule.next_wait(len(requests) or 1) - spent
            self._rest(max(wait, self.schedule.interval / 10))
        if self._watch:
            self._watch.stop()

    def _watch_server(self) -> None:
        """Keep a request open at the registry's team server, if it is reached through one."""
        source = self.job.source
        if self._watch and self._watch.source != source:
            self._watch.stop()
            self._watch = None
        if source.server and not self._watch:
            self._watch = ServerWatch(source, self.poll_now)

    def _rest(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            if self._wake.wait(min(left, self.schedule.interval)):
                time.sleep(_SETTLE_SECONDS)
                return
            # A command that got through shows that the credentials have been mended.
            with suppress(Failure, OSError):
                is_refused = self.schedule.backoff.is_refused and self._recorded
                if is_refused and not contact.outage(self.job.source):
                    return

    def _attempt(self, requests: list[str]) -> None:
        source, backoff = self.job.source, self.schedule.backoff
        try:
            self._poll(requests)
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one failure
            if self._stopped:  # we ended the transfer ourselves
                return
            known = error if isinstance(error, Failure) else Error(f"{source}: {error!r}")
            if not backoff.failures:
                self._journal.warn(str(known))
            backoff.failed(error)
            self._recorded = False
            with suppress(Failure, OSError):
                contact.failed(source, known)
                self._recorded = True
        else:
            if backoff.failures:
                self._journal.note(f"{source} answers again")
            backoff.succeeded()

    def _poll(self, requests: list[str]) -> None:
        job = self.job
        forced, self._forced = self._forced, False
        if self._watch:
            current: object = self._watch.answer
            at_once = current is None
            forced = forced or fetching.awaits_verdicts()  # a rejection makes no commit
        else:
            at_once = self.schedule.fetches_at_once or not fetching.has_heads(job.source)
            current = self._seen if at_once else self._heads()
        self._polls_unfetched += 1
        has_failed = self.schedule.backoff.failures > 0
        has_news = forced or has_failed or current != self._seen or fetching.is_incomplete(job)
        # Heads show only branches move, not a new default branch, a moved tag or a rotten cache.
        if has_news or at_once or self._polls_unfetched >= pace.POLLS_A_FETCH:
            before = len(requests)
            fetched = self._fetch(has_answered=not at_once)
            self.schedule.fetched(len(requests) - before)
            self._read_machines()
            if has_news or fetched != self._fetched:
                self.changed()
            self._seen, self._fetched, self._polls_unfetched = current, fetched, 0
        contact.answered(job.source)

    def _fetch(self, *, has_answered: bool) -> object:
        try:
            return fetching.fetch(self.job, self.releases.look)
        except (Failure, OSError) as error:
            if not has_answered or isinstance(error, Overloaded):
                raise
            # The cache may have been deleted under the first.
            return fetching.fetch(self.job, self.releases.look)

    def _read_machines(self) -> None:
        """Take the registry's pace from the cache, and log it when it changes."""
        source, schedule, before = self.job.source, self.schedule, self.schedule.machines
        if source.server:  # its polls never reach the Git host
            return
        try:
            schedule.machines = fleet.size(source)
        except (Failure, OSError) as error:
            self.warning = f"{source} is polled as before: {error}"
            return
        asked, chosen = pace.interval(schedule.machines), schedule.chosen_interval
        size = f"{source} has about {schedule.machines} machines"
        is_large = asked > pace.DEFAULT_INTERVAL
        self.warning = None
        if is_large and chosen is not None and chosen < asked:
            self.warning = (
                f"{size} and should be polled every {asked:g} s, but --interval overrides that. "
                "Start or enable the daemon again without it."
            )
        elif is_large and chosen is None and schedule.machines != before:
            self._journal.note(f"{size}, so it is polled every {asked:g} s")

    def _heads(self) -> object:
        source = self.job.source
        if source.path and source.is_plain_folder:
            return watched_paths.signature(map(str, source.path.rglob("*")))
        if source.path and source.is_archive:
            return watched_paths.signature([os.path.realpath(source.path)])
        return transport.heads(source)
