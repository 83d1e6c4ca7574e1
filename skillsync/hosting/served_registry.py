"""The registry that a server serves, kept fresh in the background."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

from skillsync.git import transport
from skillsync.git.failures import NoDefaultBranch, Overloaded
from skillsync.git.source import Source
from skillsync.hosting.served_meaning import ServedMeaning
from skillsync.hosting.snapshot import Snapshot
from skillsync.hosting.view import ReaderView
from skillsync.registry import cache, pace, pushers
from skillsync.registry.evals import store as evals
from skillsync.registry.outcomes import ledger, sharing, turns
from skillsync.registry.read.pool import NoRegistry, Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.search import corpus
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query, Searcher
from skillsync.registry.write import proposals
from skillsync.support import clock, events, files, once
from skillsync.support.errors import CacheDamaged, Error, Failure, RemoteError

T = TypeVar("T")

_DEBOUNCE_SECONDS = 0.2
_CATCH_UP_SECONDS = 1
_RETRY_SECONDS = 300


class ServedRegistry:
    def __init__(self, written: str | None) -> None:
        """Fetch the registry whose name or URL is `written`. None is the default one."""
        pool = Pool(stale_ok=True)
        try:
            self.source = pool.source(written) if written else pool.default()
        except NoRegistry as error:
            hint = "Run `skillsync registry add NAME URL`, or pass --registry URL."
            raise NoRegistry(error.message, hint) from None
        self.written = written or pool.name_of(self.source) or str(self.source)
        self._check_has_history()
        self.stale_since: str | None = None
        self.writing = threading.Lock()
        """Taken for a push, so that this server's writers do not race each other."""
        self._swapping = threading.Lock()
        self._searching = threading.Lock()
        self._rebuilding = threading.Lock()
        self._catching_up = threading.Lock()
        self._polled = 0.0
        self._listing_proposals = threading.Lock()
        self._proposals: tuple[float, dict[str, str]] = (-math.inf, {})
        self._counted = threading.Event()
        self._stopped = threading.Event()
        self.changed = threading.Event()
        """Set at each new snapshot, for whoever builds on it."""
        self._seen: object = None
        self._branch_names: tuple[str, ...] = ()
        self._counts = object()
        self._next_push = 0.0
        self.interval = pace.SERVER_INTERVAL
        self._searcher: Searcher | None = None
        self.meaning = ServedMeaning()
        self.snapshot: Snapshot
        self.refresh(stale_ok=True)
        self._check_has_history()  # only asking an address shows that it is a site

    def _check_has_history(self) -> None:
        if (source := Pool().reachable(self.source)).server:
            raise Error(
                f"{source.label} is itself a team server, and a server needs the repository",
                "Run this as a user who has added the registry by its Git URL.",
            )
        if not self.source.has_history:
            kind = "a plain folder" if self.source.is_plain_folder else "an archive or a site"
            raise Error(
                f"{self.source} is {kind}, which has no history to serve",
                "Make a registry of its skills with `skillsync init PATH --from FOLDER`.",
            )

    def search(self, person: str | None, query: Query) -> list[Hit]:
        return self.retrying(lambda: self._search(person, query))

    def retrying(self, job: Callable[[], T]) -> T:
        """Run `job`. If it finds the cache damaged, rebuild that and run it once more."""
        registry = self.snapshot.registry
        try:
            return job()
        except CacheDamaged:
            self.rebuild(registry)
            return job()

    def _search(self, person: str | None, query: Query) -> list[Hit]:
        similarities = None
        if self.meaning.has_model:
            with self._searching:
                view, part, searcher = self._reading_as(person)
                skills = searcher.listed(part)
            similarities = self.meaning.compare(query.text, view, skills)  # while others search
        with self._searching:
            view, part, searcher = self._reading_as(person)
            hits = searcher.search(query, view.scores(), view=part, similarities=similarities)
        return [hit._replace(registry=view) for hit in hits]

    def _reading_as(self, person: str | None) -> tuple[ReaderView, ReaderView | None, Searcher]:
        """Return a person's view, the same again if it hides anything, and the searcher.

        Hold `_searching`, so that the roles and the skills are of one commit.
        """
        assert self._searcher is not None
        view = self.snapshot.view(person)
        return view, view if view.visible else None, self._searcher

    def unheard_of(self, commits: Iterable[str]) -> list[str]:
        """Return those of these commits that are not on the branch, as far as this server knows."""
        registry = self.snapshot.registry
        others = (one for one in commits if one and one != registry.tip)
        return [one for one in others if registry.index.position(one) is None]

    def catch_up(self, commits: list[str]) -> None:
        """Poll now, for a client that has heard of these commits from another replica or a lock.

        However many clients ask, and whatever they name, that adds at most a poll a second.
        """
        asked = time.monotonic()
        with self._catching_up:
            if self._polled < asked and self.unheard_of(commits) and not self.stale_since:
                time.sleep(max(self._polled + _CATCH_UP_SECONDS - time.monotonic(), 0))
                self._polled = time.monotonic()
                with suppress(Failure, OSError), transport.in_background():
                    self._poll()
        # Answering now would take the client back to before those commits, and any yank in them.
        if self.stale_since and self.unheard_of(commits):
            raise RemoteError(
                "the server cannot read its repository, and is behind what you have already seen",
                "Try again later, or tell whoever runs the server.",
            )

    def proposal_tips(self) -> dict[str, str]:
        """Return the open proposals' last commits by id, asking the host at most once a poll."""
        with self._listing_proposals:
            if time.monotonic() > self._proposals[0] + self.interval:
                self._proposals = time.monotonic(), proposals.tips(self.snapshot.registry)
            return self._proposals[1]

    def counted(self) -> None:
        self._counts = object()
        self._counted.set()

    @contextmanager
    def following(self, interval: float | None) -> Iterator[None]:
        """Poll for skills and share counts, each in a thread, so that a slow push delays no poll.

        A host gets everyone's counts together, at most once a minute unless `interval` is given.
        """
        self.interval = interval or pace.SERVER_INTERVAL
        rest = 0 if self.source.path else interval or turns.SHORTEST_WAIT
        self.repeat("follow the registry", self._poll, self.interval, self._stopped)
        self.repeat("read who pushed", self._read_pushers, self.interval, self._stopped)
        self.repeat("share outcomes", lambda: self._exchange(rest), self.interval, self._counted)
        self.repeat("search by meaning", self.meaning.catch_up, _RETRY_SECONDS, self.meaning.behind)
        try:
            yield
        finally:
            self._stopped.set()
            self._counted.set()
            try:
                if ledger.load(self.source).unshared:
                    self._next_push = 0
                    self._share(0)
            except Failure as error:
                events.warn(f"some outcomes wait for the next start: {error.message}")
            transport.stop_all()

    def repeat(
        self, name: str, job: Callable[[], None], interval: float, wake: threading.Event
    ) -> None:
        """Run `job` in a thread every `interval`, and soon after `wake` is set, until the end."""

        def run() -> None:
            said, backoff = None, pace.Backoff()
            while not self._stopped.is_set():
                started = time.monotonic()
                try:
                    with transport.in_background():
                        job()
                    said, backoff = None, pace.Backoff()
                except Exception as error:  # noqa: BLE001 - the thread must outlive any failure
                    if str(error) != said and not self._stopped.is_set():
                        said = str(error)
                        events.warn(f"cannot {name}: {said}")
                    if isinstance(error, Overloaded):
                        backoff.failed(error)
                        self._stopped.wait(backoff.wait(interval) - interval)
                if wake.wait(max(interval - (time.monotonic() - started), interval / 10)):
                    time.sleep(_DEBOUNCE_SECONDS)
                    if wake is not self._stopped:
                        wake.clear()

        threading.Thread(target=copy_context().run, args=[run], name=name, daemon=True).start()

    def _poll(self) -> None:
        try:
            self.refresh()
        except (Failure, OSError):
            self.stale_since = self.stale_since or clock.now()
            raise
        self.stale_since = None

    def _read_pushers(self) -> None:
        pushers.fetch(self.snapshot.registry)

    def _exchange(self, rest: float) -> None:
        """Fetch the results of evals and exchange counts, with one listing of refs for both."""
        with once.remembering():
            try:
                evals.fetch(self.source, None)
            finally:
                self._share(rest)

    def _share(self, rest: float) -> None:
        """Fetch the team's counts, and push ours unless the last push was under `rest` ago."""
        is_due = time.monotonic() >= self._next_push
        try:
            shared = sharing.exchange(self.source, named=True, may_push=is_due)
            if is_due and (shared.sent or shared.obstacle):
                self._next_push = time.monotonic() + rest
            if shared.obstacle:
                raise Error(shared.obstacle)
        finally:
            self._counts = object()

    @cache.self_mending
    def refresh(self, *, stale_ok: bool = False, offline: bool = False) -> None:
        """Fetch, and take a new snapshot. `offline` takes in what this server has just pushed."""
        live = Pool(stale_ok=stale_ok, offline=offline).open(self.source)
        if stale_ok and live.offline:
            self.stale_since = clock.now()
        if "/" in live.name:  # its address is not for every client to see
            live.name = live.source.name
        if not self._branch_names and live.tip and not live.offline:
            self._branch_names = _names_of_branch(live.source)
        live.branch_names = self._branch_names or (live.source.branch,)
        with self._swapping:
            if (state := _state(live)) == self._seen:
                return
            snapshot = Snapshot(live, self.rebuild, lambda: self._counts)
            skills = corpus.usable(snapshot.registry)  # the slow part, while searches go on
            with self._searching:
                self._searcher = self._searcher or Searcher(snapshot.registry)
                self.snapshot = snapshot
                self._searcher.move_to(snapshot.registry, skills)
            self.meaning.move_to(snapshot.registry, skills)
            self._seen = state
            self.changed.set()

    def rebuild(self, failed: Registry) -> Registry:
        """Rebuild a damaged cache once, however many readers find it. Return the new registry."""
        with self._rebuilding:
            if self.snapshot.registry is failed:
                self.refresh()  # enough, if the cache was deleted
            if self.snapshot.registry is failed:
                with cache.locked(failed.cache):
                    files.remove(failed.cache)
                self.refresh()
            return self.snapshot.registry


def _names_of_branch(source: Source) -> tuple[str, ...]:
    """Return what a manifest may call the served branch, or nothing if the host does not say."""
    try:
        default = transport.list_refs(source, "HEAD", "refs/heads/*").default_branch(source)
    except NoDefaultBranch:
        return (source.branch,)
    except RemoteError:
        return ()
    return ("", default) if default and source.branch in ("", default) else (source.branch,)


def _state(live: Registry) -> object:
    """Return what a snapshot depends on. A cache fetched again has its old tip in new files."""
    head = live.mirror.path / "HEAD"
    return (
        live.index.tip(),
        live.known,
        live.branch_names,
        head.exists() and head.stat().st_ctime_ns,
    )
