"""The daemon's main loop. Passes read only the cache, so nothing here waits for a network."""

import gc
import os
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from skillsync.daemon import state
from skillsync.daemon.journal import Journal
from skillsync.daemon.outcome_sharing import OutcomeSharer
from skillsync.daemon.polling import Poller
from skillsync.daemon.watching import Watches, WatchRequest
from skillsync.daemon.worker import WorkspaceWorker
from skillsync.git import transport
from skillsync.registry import cache, config, pace
from skillsync.support import clock, events, folders, formats, locks, privacy
from skillsync.support.errors import Error
from skillsync.support.events import Collector
from skillsync.support.version import __version__
from skillsync.workspace.commands import fetching
from skillsync.workspace.driver import yielding
from skillsync.workspace.state import records

_SWEEP_SECONDS = 60
_BLIND_SWEEP_SECONDS = 3
_LOCK_ATTEMPTS = 10


def run(interval: float | None, echo: Callable[[str], None]) -> None:
    """Run the daemon until a signal asks it to stop. `interval` overrides each registry's pace."""
    os.environ.update(folders.overrides())
    os.chdir(Path.home())  # no project's Git settings apply, and no disk is kept busy
    gc.set_threshold(700)
    for folder in (records.folder(), folders.config()):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        _become_the_only_one(stack)
        stack.callback(transport.stop_all)
        journal = Journal(echo)
        with events.listening(journal):
            if _Daemon(interval, journal).serve() == signal.SIGINT:
                raise KeyboardInterrupt


def _become_the_only_one(stack: ExitStack) -> None:
    for _ in range(_LOCK_ATTEMPTS):  # `daemon status` holds the lock for an instant
        with suppress(locks.Busy):
            stack.enter_context(locks.holding(state.lock(), "the daemon", wait=False))
            state.report().unlink(missing_ok=True)
            return
        time.sleep(0.02)
    raise Error("the daemon is already running", "See `skillsync daemon status`.")


class _Daemon:
    def __init__(self, interval: float | None, journal: Journal) -> None:
        self._interval = interval
        self._journal = journal
        self._started = clock.now()
        self._swept = time.monotonic()
        # A signal that reaches another thread would not end a wait on a lock or a queue.
        self._wakeups, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._stopping: int | None = None
        self._lock = state.lock().stat()
        self._paused = False
        self._rescan = True
        self._workers: dict[Path, WorkspaceWorker] = {}
        self._pollers: dict[str, Poller] = {}
        self._watches = Watches()
        self._damaged: list[str] = []
        self._denied: dict[Path, Path] = {}
        self._warned: set[str] = set()
        self._published: object = None
        self._sharer = OutcomeSharer(interval, journal, lambda: list(self._pollers.values()))

    def serve(self) -> int | None:
        """Work until a signal arrives, and return that signal."""
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under `nohup`
            signal.signal(signal.SIGHUP, self._stop)
        self._journal.note(f"skillsync {__version__} started as process {os.getpid()}")
        try:
            self._work()
        finally:
            self._sharer.stop()
            for poller in self._pollers.values():
                poller.stop()
            self._watches.close()
        state.report().unlink(missing_ok=True)
        self._journal.note("stopped")
        return self._stopping

    def _work(self) -> None:
        next_sweep = time.monotonic() + _SWEEP_SECONDS
        while not self._stopping:
            self._check_lock()
            self._turn()
            if self._watches.failure:
                next_sweep = min(next_sweep, time.monotonic() + _BLIND_SWEEP_SECONDS)
            dues = [] if self._paused else [worker.due for worker in self._workers.values()]
            self._sleep(min([next_sweep, *dues]))
            if time.monotonic() >= next_sweep:
                self._swept = time.monotonic()
                next_sweep, self._rescan = self._swept + _SWEEP_SECONDS, True
                for worker in self._workers.values():
                    worker.sweep()

    def _check_lock(self) -> None:
        """Raise if the lock file is gone: nobody could stop this daemon, or keep a second out."""
        with suppress(OSError):
            if os.path.samestat(self._lock, state.lock().stat()):
                return
        raise Error(f"{state.lock()} was deleted", "Run `skillsync daemon start`.")

    def _turn(self) -> None:
        self._follow_pause()
        rescanned, ran = self._rescan, list[WorkspaceWorker]()
        if self._rescan:
            self._rescan = False
            self._find_workspaces()
            self._publish_status()
        started = time.monotonic()
        # The user's own comes last, as what it must leave out depends on what the projects hold.
        for worker in sorted(self._workers.values(), key=lambda one: (one.is_global, one.due)):
            if worker.due <= started and not (self._stopping or self._paused):
                self._run(worker)
                ran.append(worker)
        if rescanned or not all(worker.is_global for worker in ran):
            self._make_way(ran)
        if ran:
            self._sharer.copies_changed()
        if rescanned or ran:
            self._update_pollers()
            self._watches.update(self._watch_requests())
            self._find_denials()
            self._warn_once()
            self._publish_status()
        if ran and all(worker.due > started + 1 for worker in self._workers.values()):
            gc.collect()  # a pass leaves its packs and indexes open, in reference cycles

    def _run(self, worker: WorkspaceWorker) -> None:
        missing_before = worker.missing
        with locks.holding(state.pass_lock(), "the daemon"):
            self._follow_pause()
            if not self._paused:
                worker.run()
        if worker.missing:
            self._update_pollers()
            for poller in (self._pollers[identity] for identity in worker.jobs):
                # What a fetch did not supply is not asked for again, unless the cache has gone.
                if worker.missing - missing_before or not cache.folder(poller.job.source).exists():
                    poller.fetch_soon()

    def _make_way(self, ran: list[WorkspaceWorker]) -> None:
        """Ask for a pass of the user's own workspace, if the projects now need other room."""
        for own in (worker for worker in self._workers.values() if worker.is_global):
            # Whatever cannot be read is reported by the pass of its own workspace.
            with suppress(Error, OSError), events.listening(events.Listener()):
                user = records.load(own.record.workspace)
                if yielding.due(user, (worker.record for worker in ran)):
                    own.run_soon()

    def _follow_pause(self) -> None:
        paused, self._paused = self._paused, state.pause_flag().exists()
        if paused != self._paused:
            self._journal.note("paused" if self._paused else "resumed")
            for poller in self._pollers.values():
                poller.poll_now()
            for worker in self._workers.values():
                worker.run_soon()

    def _find_workspaces(self) -> None:
        collected = Collector()
        with events.listening(collected):
            found = {records.path_of(record.workspace): record for record in records.every()}
        self._damaged = collected.warnings
        self._workers = {
            path: self._workers.get(path) or WorkspaceWorker(record, self._journal, self._wake)
            for path, record in found.items()
        }

    def _update_pollers(self) -> None:
        jobs = fetching.combine(worker.jobs for worker in self._workers.values())
        for identity in self._pollers.keys() - jobs.keys():
            self._pollers.pop(identity).stop()
        for identity, job in jobs.items():
            if identity in self._pollers:
                self._pollers[identity].follow(job)
            else:
                fetched = partial(self._fetched, identity)
                self._pollers[identity] = Poller(job, self._interval, self._journal, fetched)
        pollers = Counter(job.source.repository for job in jobs.values())
        for poller in self._pollers.values():
            poller.schedule.pollers = pollers[poller.job.source.repository]

    def _watch_requests(self) -> Iterator[WatchRequest]:
        yield WatchRequest(records.folder(), False, self._record_changed)
        yield WatchRequest(state.folder(), False, self._flag_changed)
        yield WatchRequest(folders.config().resolve(), False, self._config_changed)
        for worker in self._workers.values():
            yield from worker.watch_requests()
        for poller in self._pollers.values():
            yield from poller.watch_requests()

    def _fetched(self, identity: str) -> None:
        for worker in sorted(self._workers.values(), key=lambda one: one.is_global):
            if identity in worker.jobs:
                worker.run_soon()

    def _record_changed(self, path: str | None) -> None:
        if path is None:
            self._notice_all()
        if path is None or path.endswith(".json"):
            worker = self._workers.get(Path(path)) if path and os.path.exists(path) else None
            if worker:
                worker.notice()
            else:
                self._rescan = True
                self._wake()

    def _flag_changed(self, path: str | None) -> None:
        if path in (None, str(state.pause_flag()), str(state.lock())):
            self._wake()

    def _config_changed(self, path: str | None) -> None:
        if path is None or os.path.basename(path) == config.FILE:
            self._notice_all()

    def _notice_all(self) -> None:
        for worker in list(self._workers.values()):
            worker.notice()

    def _find_denials(self) -> None:
        roots = [worker.record.workspace.root for worker in self._workers.values()]
        local = [path for poller in self._pollers.values() if (path := poller.job.source.path)]
        found = {path: privacy.denied_folder(path) for path in (*roots, *local)}
        self._denied = {path: folder for path, folder in found.items() if folder}

    def _warnings(self) -> list[str]:
        files = privacy.advice(self._denied.values()) if self._denied else self._watches.failure
        paces = (poller.warning for poller in self._pollers.values())
        return [text for text in (files, *paces) if text]

    def _problem(self, worker: WorkspaceWorker) -> str | None:
        if folder := self._denied.get(worker.record.workspace.root):
            return f"not checked, as macOS denies the daemon access to {folder}"
        return worker.condition

    def _publish_status(self) -> None:
        status = {
            "pid": os.getpid(),
            "version": __version__,
            "started": self._started,
            "interval": self._interval or pace.DEFAULT_INTERVAL,
            "paced": self._interval is None,
            "swept": self._swept,
            "warning": "; ".join(self._warnings()) or None,
            "problems": {
                str(worker.record.workspace.root): problem
                for worker in self._workers.values()
                if (problem := self._problem(worker))
            },
        }
        if status != self._published:
            with suppress(OSError):  # a full disk is tried again at the next turn
                formats.write_json(state.report(), status, durable=False)
                self._published = status

    def _warn_once(self) -> None:
        warnings = {*self._damaged, *self._warnings()}
        for text in warnings - self._warned:
            self._journal.warn(text)
        self._warned = warnings

    def _sleep(self, until: float) -> None:
        self._wakeups.settimeout(max(until - time.monotonic(), 0))
        with suppress(TimeoutError, BlockingIOError):
            self._wakeups.recv(1 << 16)

    def _wake(self) -> None:
        with suppress(BlockingIOError):  # enough wake-ups are waiting
            self._waker.send(b"\0")

    def _stop(self, number: int, frame: object) -> None:
        self._stopping = number
