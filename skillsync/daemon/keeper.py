"""Keeping one workspace in sync: which events matter to it, and when its next pass is due."""

import math
import os
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from skillsync.daemon import patience
from skillsync.daemon.journal import Collector, Journal
from skillsync.daemon.watching import Interest
from skillsync.skill import paths
from skillsync.support import events, locks
from skillsync.support.errors import Error
from skillsync.workspace import fetching, records, sync
from skillsync.workspace.fetching import Need
from skillsync.workspace.plan import Step
from skillsync.workspace.records import Record
from skillsync.workspace.sync import Pass

_QUIET_SECONDS = 0.08
_LONGEST_DELAY = 0.3
_RETRY_SECONDS = 0.2
_CLOCK_SLACK_NS = 50_000_000


class Keeper:
    """`notice` and `stir` are called from other threads; everything else from the main one."""

    def __init__(self, record: Record, journal: Journal, wake: Callable[[], None]) -> None:
        self.record = record
        self.needs: dict[str, Need] = {}
        self.lacking: set[str] = set()
        self.problem: str | None = None
        self._journal = journal
        self._wake = wake
        self._allowance = patience.Allowance()
        self._first_event = self._last_event = 0.0
        self._pending = True
        self._timer = math.inf
        self._unsure_since: float | None = None
        self._last_activity = 0.0
        self._relevant: frozenset[str] = frozenset()
        self._signature: int | None = None
        self._repaired: set[Path] = set()
        self._said: set[str] = set()

    @property
    def due(self) -> float:
        settled = min(self._last_event + _QUIET_SECONDS, self._first_event + _LONGEST_DELAY)
        return min(settled if self._pending else math.inf, self._timer)

    def interests(self) -> Iterator[Interest]:
        yield Interest(self.record.workspace.root, False, self._notice_in_root)
        for target in self.record.targets:
            yield Interest(target, True, self.notice)

    def notice(self, path: str | None = None) -> None:
        if path is None or path in self._relevant:
            self._last_event = time.monotonic()
            if not self._pending:
                self._first_event, self._pending = self._last_event, True
                self._wake()

    def stir(self) -> None:
        """As `notice`, for news that needs no settling."""
        self._first_event, self._pending = 0.0, True
        self._wake()

    def sweep(self) -> None:
        """Events can be lost, so what a pass saw is compared now and then, by `stat` alone."""
        if self._signature is None or self._signature != self._sign(math.inf):
            self.stir()

    def run(self) -> None:
        self._pending, self._timer = False, math.inf
        heard, started = Collector(), time.time_ns() - _CLOCK_SLACK_NS
        self._signature, self.problem = None, None
        try:
            with events.listening(heard):
                self._attempt(heard, started)
        except locks.Busy:
            self._timer = time.monotonic() + _RETRY_SECONDS
            return
        except (Error, OSError) as error:
            self.problem = str(error)
        except Exception:  # noqa: BLE001 - one workspace's bug must not stop the others
            self.problem = f"a bug in skillsync: {traceback.format_exc(limit=-4)}"
        self._relevant |= self._own_paths()
        self._log(heard)

    def _attempt(self, heard: Collector, started: int) -> None:
        self.record = records.load(self.record.workspace)
        if self._must_wait():
            heard.warnings += self._said
            return
        workspace = self.record.workspace
        if self.record.is_deleted:
            records.forget(self.record)
            heard.note("deleted, so it is forgotten")
        if not workspace.manifest.exists():  # unmounted, or on a branch without skills
            self.needs = {}
            return
        self.needs = fetching.needs_of(workspace)
        contested = self._allowance.exhausted()
        done = sync.run(workspace, sync.Options(by_hand=False, contested=contested))
        self.record, self.lacking = records.load(workspace), done.lacking
        self._timer = min(contested.values(), default=math.inf)
        self._relevant = self._own_paths().union(
            *(_paths(step, deep=step.path not in contested) for step in done.report.steps)
        )
        self._signature = self._sign(started)
        self._account(done, heard)

    def _must_wait(self) -> bool:
        now = time.monotonic()
        if patience.git_is_working(self.record.workspace.root):
            self._timer = now + _RETRY_SECONDS
            return True
        if not patience.looks_unfinished(self.record):
            self._unsure_since = None
            return False
        self._unsure_since = self._unsure_since or now
        ready = max(self._unsure_since, self._last_activity) + patience.UNSURE_SECONDS
        self._timer = ready if ready > now else math.inf
        return ready > now

    def _account(self, done: Pass, heard: Collector) -> None:
        report = done.report
        changes = [step for step in report.steps if step.changes_disk]
        repaired = {step.path for step in changes if step.action == "repair"}
        # A repair that is needed again at once has not taken.
        for copy in repaired & (self._repaired | {saved.origin for saved in report.rescues}):
            self._allowance.spend(copy)
        self._repaired = repaired
        if changes:
            self.notice()  # to learn the new copies' files, and catch a write that raced the swap
        heard.notes += [_describe(step) for step in changes]
        heard.warnings += [f"{name} is held: {why}" for name, why in report.held.items()]
        heard.warnings += [*done.yanked.values(), *(str(p.error) for p in report.problems)]

    def _notice_in_root(self, path: str | None) -> None:
        root = self.record.workspace.root
        # An empty folder that is still emptying, or a file that is still growing, is not settled.
        if path is None or path in self._relevant or not os.path.lexists(path):
            self._last_activity = time.monotonic()
        self.notice(None if path == str(root) else path)

    def _own_paths(self) -> frozenset[str]:
        workspace, targets = self.record.workspace, self.record.targets
        inside = (p for target in targets for p in target.parents if workspace.root in p.parents)
        ignores = (target / ".gitignore" for target in targets)
        return frozenset(
            map(str, (workspace.manifest, workspace.lock, *targets, *inside, *ignores))
        )

    def _sign(self, settled_before: float) -> int | None:
        """None when something changed too lately to be sure that the pass saw it."""
        marks = []
        for path in self._relevant:
            try:
                found = os.lstat(path)
            except OSError:
                continue
            # A folder's time moves with whatever the skill saves in it.
            changed = found.st_ctime_ns if found.st_mode & 0o100000 else 0
            if changed >= settled_before:
                return None
            marks.append((path, found.st_ino, changed))
        return hash(frozenset(marks))

    def _log(self, heard: Collector) -> None:
        root = self.record.workspace.root
        warnings = dict.fromkeys([*heard.warnings, *filter(None, [self.problem])])
        for text in (text for text in warnings if text not in self._said):
            self._journal.warn(f"{root}: {text}")
        for text in heard.notes:
            self._journal.note(f"{root}: {text}")
        self._said = set(warnings)


def _paths(step: Step, *, deep: bool) -> Iterator[str]:
    """What we wrote, and so not what a skill saves beside it."""
    yield from (str(step.path), f"{step.path}/{paths.MARKER}")
    if deep and step.installed and step.action != "keep":
        for file in step.installed.files:
            yield from (f"{step.path}/{path}" for path in (file, *paths.parents(file)))


def _describe(step: Step) -> str:
    before = step.installed.pin.label if step.installed else None
    after = step.wanted.label if step.wanted else None
    moved = " -> ".join(dict.fromkeys(filter(None, (before, after))))
    return f"{step.action} {step.name} {moved} in {step.target.name}"
