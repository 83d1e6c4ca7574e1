"""One thread for each registry, so that one that hangs delays no other."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from skillsync.daemon import state
from skillsync.daemon.journal import Journal
from skillsync.daemon.watching import Interest
from skillsync.git import transport
from skillsync.registry import cache, contact
from skillsync.support.errors import AccessDenied, Error
from skillsync.workspace import fetching
from skillsync.workspace.fetching import Need

_LONGEST_WAIT = 300
_LONGEST_WAIT_WHEN_REFUSED = 3600
_SETTLE_SECONDS = 0.02


def delay(interval: float, failures: int, *, refused: bool) -> float:
    """Repeating refused credentials gets accounts locked, so that backs off much harder."""
    doubled: float = interval * 2 ** min(failures, 20)
    if refused:
        seconds = min(doubled * 15, max(interval, _LONGEST_WAIT_WHEN_REFUSED))
    else:
        seconds = min(doubled, max(interval, _LONGEST_WAIT))
    return seconds * random.uniform(0.8, 1)


class Poller:
    def __init__(
        self, need: Need, interval: float, journal: Journal, changed: Callable[[], None]
    ) -> None:
        self.need = need
        self._interval = interval
        self._journal = journal
        self._changed = changed
        self._wake = threading.Event()
        self._stopped = False
        self._seen: object = None
        self._forced = False
        self._failures = 0
        self._refused = False
        threading.Thread(target=self._run, name=f"poll {need.source.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def fetch_soon(self) -> None:
        """A workspace lacks something. That is no reason to cut a back-off short."""
        self._forced = True
        if not self._failures:
            self._wake.set()

    def poll_now(self, path: str | None = None) -> None:
        if not (path or "").endswith((".lock", "/index")):
            self._wake.set()

    def interests(self) -> Iterator[Interest]:
        source = self.need.source
        if source.path is None:
            return
        root = source.path.resolve()
        if source.is_plain_folder:
            yield Interest(root, True, self.poll_now)
            return
        git_dir = root / ".git" if (root / ".git").is_dir() else root
        yield Interest(git_dir, False, self.poll_now)
        yield Interest(git_dir / "refs/heads", True, self.poll_now)
        yield Interest(git_dir / "reftable", False, self.poll_now)

    def _run(self) -> None:
        while not self._stopped:
            self._wake.clear()
            started = time.monotonic()
            if not state.pause_flag().exists():
                self._attempt()
            spent = 0 if self._failures else time.monotonic() - started
            wait = delay(self._interval, self._failures, refused=self._refused) - spent
            if self._wake.wait(max(wait, self._interval / 10)):
                time.sleep(_SETTLE_SECONDS)

    def _attempt(self) -> None:
        source = self.need.source
        try:
            self._poll()
        except Exception as error:  # noqa: BLE001 - the thread must outlive any one failure
            known = error if isinstance(error, Error) else Error(f"{source}: {error!r}")
            if not self._failures:
                self._journal.warn(str(known))
            self._failures, self._refused = self._failures + 1, isinstance(error, AccessDenied)
            with suppress(Error, OSError):
                contact.failed(source, known)
        else:
            if self._failures:
                self._journal.note(f"{source} answers again")
            self._failures, self._refused = 0, False

    def _poll(self) -> None:
        need = self.need
        forced, self._forced = self._forced, False
        current = self._heads()
        if (
            forced
            or self._failures
            or current != self._seen
            or not cache.folder(need.source).exists()
        ):
            fetching.fetch(need)
            self._seen = current
            self._changed()

    def _heads(self) -> object:
        source = self.need.source
        if source.path and source.is_plain_folder:
            found = [(path, path.lstat().st_ctime_ns) for path in source.path.rglob("*")]
            return hash(frozenset(found))
        return transport.heads(source)
