"""How far a server's forks are behind, found in the background so that no page waits for it."""

import threading
import time
from typing import NamedTuple

from skillsync.hosting.served_registry import ServedRegistry
from skillsync.registry import cache
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import clock, events
from skillsync.support.errors import Error
from skillsync.workspace.browse import upstreams
from skillsync.workspace.browse.upstreams import Standing, Upstreams

_POLLS_APART = 60
"""An upstream on another machine is asked once in this many polls of the registry."""
_START_SECONDS = 2


class Check(NamedTuple):
    standing: Standing
    time: str | None = None
    """None until upstream has been asked."""
    due: float = 0


class ForkWatch:
    def __init__(self, served: ServedRegistry) -> None:
        self._served = served
        self._scanned: Registry | None = None
        self._forks: list[Revision] = []
        self._checks: dict[tuple[str, str | None], Check] = {}
        self._has_run = threading.Event()

    def start(self) -> None:
        """Start checking. The first round gets a moment, so that the first pages have answers."""
        self._served.repeat(
            "check the forks", self._round, self._served.interval, threading.Event()
        )
        self._has_run.wait(_START_SECONDS)

    def known(self, skill: Revision) -> Check | None:
        """Return the last check of a current fork, from memory."""
        return self._checks.get((skill.name, skill.tree))

    def check_of(self, skill: Revision) -> Check | None:
        """Return the last check of any revision, or else what its record tells."""
        if known := self.known(skill):
            return known
        standing = upstreams.unchecked(self._served.snapshot.registry, skill)
        return Check(standing) if standing else None

    def _round(self) -> None:
        try:
            self._scan()
            now = time.monotonic()
            due = [one for one in self._forks if self._checks[one.name, one.tree].due <= now]
            if due:
                self._check(due)
        finally:
            self._has_run.set()

    def _scan(self) -> None:
        registry = self._served.snapshot.registry
        if registry is not self._scanned:
            found = ((one, self.check_of(one)) for one in upstreams.forks_in(registry))
            forks = {skill: check for skill, check in found if check}
            self._checks = {(skill.name, skill.tree): check for skill, check in forks.items()}
            self._forks, self._scanned = list(forks), registry

    @cache.self_mending
    def _check(self, forks: list[Revision]) -> None:
        asked = Upstreams(self._served.snapshot.registry, vouched=False)
        for skill in forks:
            before = self._checks[skill.name, skill.tree]
            try:
                with events.listening(events.Listener()):  # nothing may prompt
                    standing = asked.standing(skill) or before.standing
            except OSError as error:
                standing = Standing(None, "unknown", problem=Error(str(error)))
            self._store(skill, before.standing, standing)

    def _store(self, skill: Revision, before: Standing, standing: Standing) -> None:
        if standing.problem and str(standing.problem) != str(before.problem):
            events.warn(f"cannot check the fork {skill.name}: {standing.problem}")
        # A record may name anything that the server can read. Only one that knows a tree of that
        # skill is told more than that the check failed.
        if standing.taken is None:
            standing = Standing(before.record, "unknown", problem=standing.problem)
        is_here = standing.record and standing.record.source.path
        rest = 0 if is_here else self._served.interval * _POLLS_APART
        self._checks[skill.name, skill.tree] = Check(standing, clock.now(), time.monotonic() + rest)
