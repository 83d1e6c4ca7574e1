"""A server's agents, held ready in memory so that no completion waits for Git."""

import threading
import time
from collections import deque
from collections.abc import Callable

from skillsync.agent import branch, context
from skillsync.agent.context import Assembler, Context
from skillsync.agent.roster import Roster
from skillsync.hosting.shelf import Shelf
from skillsync.registry.access import agents
from skillsync.support import events
from skillsync.support.errors import CacheDamaged, Error

_ERRORS, _ERROR_SECONDS = 3, 300
_FAILING = "recent calls to its model have failed"


class Crew:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self.ready: dict[str, Assembler] = {}
        self.records = branch.Records(shelf.snapshot.registry.objects, None)
        self._stamps: dict[str, object] = {}
        self._seen: object = None
        self._errors: dict[str, deque[float]] = {}
        self._stale = False
        self._turn = threading.Lock()
        # A host that has just failed the shelf would keep the server waiting a second time.
        for offline in (True,) if shelf.stale_since else (True, False):
            try:
                self.refresh(offline=offline)
            except (Error, OSError) as error:
                events.warn(f"agents' profiles may be out of date: {error}")

    def refresh(self, *, offline: bool = False) -> None:
        """`offline` takes in what this server has just pushed."""
        registry = self.shelf.snapshot.registry
        try:
            self._refresh(offline)
        except CacheDamaged:
            self.shelf.mend(registry)
            self._refresh(offline)

    def _refresh(self, offline: bool) -> None:
        gone = False
        if not offline:
            try:
                gone = branch.fetch(self.shelf.snapshot.registry).tip is None
            except (Error, OSError):
                self._stale = True
                raise
            self._stale = False
        with self._turn:
            # From the mirror and in turn, so that a slow fetch cannot put back an older tip.
            snapshot = self.shelf.snapshot
            records = branch.cached(snapshot.registry)
            if gone:
                records = branch.Records(snapshot.registry.objects, None)
            elif self.records.tip and not records.tip:
                return  # the cache was deleted, and the next fetch brings the branch back
            if self._seen != (snapshot, records.tip):
                self._prepare(Roster(snapshot.registry, records))
                self.records, self._seen = records, (snapshot, records.tip)

    def context(self, id: str, prompt: str, visible: Callable[[str], bool] | None) -> Context:
        errors = list(self._errors.get(id, ()))
        failing = len(errors) == _ERRORS and time.monotonic() - errors[0] < _ERROR_SECONDS
        troubles = [_FAILING] * failing + [context.STALE] * self.is_stale
        return self.ready[id].build(prompt, troubles, visible)

    @property
    def is_stale(self) -> bool:
        return self._stale or bool(self.shelf.stale_since)

    def upstream_failed(self, id: str) -> None:
        self._errors.setdefault(id, deque(maxlen=_ERRORS)).append(time.monotonic())

    def _prepare(self, roster: Roster) -> None:
        ready, stamps = dict[str, Assembler](), dict[str, object]()
        for id in roster.ids():
            old = self.ready.get(id)
            attaches = old is None or old.agent.definition.settings.skills
            stamps[id] = (
                *(roster.tree(id), roster.records.handle(agents.home(id))),
                attaches and roster.registry.tip,
            )
            try:
                ready[id] = (
                    old if old and stamps[id] == self._stamps.get(id) else _load(roster, id, old)
                )
            except CacheDamaged:
                raise
            except Exception as error:  # noqa: BLE001 - one agent must not cost the others theirs
                events.warn(f"the agent {id} cannot be read: {error}")
                stamps.pop(id)
                ready.update({id: old} if old else {})
        self.ready, self._stamps = ready, stamps


def _load(roster: Roster, id: str, old: Assembler | None) -> Assembler:
    agent = roster.load(id)
    for problem in set(agent.problems) - set(old.agent.problems if old else ()):
        events.warn(problem)
    return context.prepared(agent, old)
