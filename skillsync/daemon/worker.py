"""Keeping one workspace in sync: which events matter to it, and when its next pass is due."""

import math
import os
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from skillsync.daemon import background_pass, debounce, watched_paths
from skillsync.daemon.flapping import FlapDetector
from skillsync.daemon.journal import Journal
from skillsync.daemon.watching import WatchRequest
from skillsync.skill import paths
from skillsync.support import events, locks
from skillsync.support.errors import Failure
from skillsync.support.events import Collector
from skillsync.workspace.commands import fetching
from skillsync.workspace.commands.fetching import FetchJob
from skillsync.workspace.disk import relocation
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.state import records
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import staging_areas

_QUIET_SECONDS = 0.08
_LONGEST_DELAY = 0.3
_RETRY_SECONDS = 0.2
_WAIT_WORTH_SAYING = 2
_DRAFT_SECONDS = 0.3
_WRITER_SECONDS = 1
_LONGEST_WRITER_SECONDS = 30
_CLOCK_SLACK_NS = 50_000_000


class WorkspaceWorker:
    """Syncs one workspace. Only `notice` and `run_soon` are called from other threads."""

    def __init__(self, record: Record, journal: Journal, wake: Callable[[], None]) -> None:
        self.record = record
        self.jobs: dict[str, FetchJob] = {}
        self.missing: set[str] = set()
        self.problem: str | None = None
        self._journal = journal
        self._wake = wake
        self._repair_budget = debounce.RepairBudget()
        self._flaps = FlapDetector()
        self._waiting: tuple[float, str] | None = None
        self._writers_since: float | None = None
        self._drafts: dict[str, tuple[str, ...]] = {}
        """The copies whose edits are left alone, each with what its skill had saved there."""
        self._first_event = self._last_event = 0.0
        self._pending = True
        self._timer = math.inf
        self._settle_timer = debounce.SettleTimer()
        self._relevant: frozenset[str] = frozenset()
        self._swept: frozenset[str] = frozenset()
        self._signature: int | None = None
        self._repaired: set[Path] = set()
        self._said: set[str] = set()

    @property
    def is_global(self) -> bool:
        return self.record.workspace.is_global

    @property
    def due(self) -> float:
        settled = min(self._last_event + _QUIET_SECONDS, self._first_event + _LONGEST_DELAY)
        return min(settled if self._pending else math.inf, self._timer)

    @property
    def condition(self) -> str | None:
        """What is wrong with the workspace, or what keeps it from being checked."""
        if self._waiting and time.monotonic() - self._waiting[0] > _WAIT_WORTH_SAYING:
            return f"not checked while waiting for {self._waiting[1]}"
        return self.problem

    def watch_requests(self) -> Iterator[WatchRequest]:
        workspace = self.record.workspace
        for folder in {Path(path).parent for path in watched_paths.manifest_and_lock(workspace)}:
            yield WatchRequest(folder, False, self._notice_in_root)
        for target in self.record.targets:
            yield WatchRequest(target, True, self.notice)
            # A folder that is moved, as to the trash, says so only to its parent.
            yield WatchRequest(target.parent, False, self.notice)

    def notice(self, path: str | None = None) -> None:
        if path is None or path in self._relevant:
            self._last_event = self._settle_timer.last_activity = time.monotonic()
            if not self._pending:
                self._first_event, self._pending = self._last_event, True
                self._wake()
        elif self._is_in_draft(path):  # its rescue is due, but an editor's writes are many
            self._timer = min(self._timer, time.monotonic() + _DRAFT_SECONDS)
            self._wake()

    def run_soon(self) -> None:
        """Ask for a pass at once, without waiting for events to settle as `notice` does."""
        self._first_event, self._pending = 0.0, True
        self._wake()

    def sweep(self) -> None:
        """Ask for a pass if `stat` shows a change since the last one, as events can be lost."""
        if self._signature is None or self._signature != watched_paths.signature(self._swept):
            self.notice()

    def run(self) -> None:
        self._pending, self._timer = False, math.inf
        collected, started = Collector(), time.time_ns() - _CLOCK_SLACK_NS
        self._signature, known = None, self._relevant
        try:
            with events.listening(collected):
                self._attempt(collected, started)
        except locks.Busy:
            self._wait_for("another command to finish")
            return
        except (Failure, OSError) as error:
            self.problem, self._waiting = str(error), None
        except Exception:  # noqa: BLE001 - one workspace's bug must not stop the others
            self.problem = f"a bug in skillsync: {traceback.format_exc(limit=-4)}"
        self._relevant |= watched_paths.outside_copies(self.record)
        if not self._relevant <= known:
            self.notice()  # events on the new paths were dropped until now
        self._log(collected)

    def _attempt(self, collected: Collector, started: int) -> None:
        workspace = self.record.workspace
        if not records.path_of(workspace).exists():  # it has just been followed or forgotten
            return
        self.record = records.load(workspace)
        workspace = self.record.workspace
        read = background_pass.signature(self.record)
        if self._must_wait(read):
            collected.warnings += self._said
            return
        has_left = relocation.follow(self.record) != self.record
        if has_left or not workspace.manifest.exists():  # or it is unmounted, or has no skills now
            self.jobs, self.problem, self._waiting = {}, None, None
            return
        self.jobs = fetching.jobs_by_registry(workspace)
        skip_repair = self._repair_budget.exhausted()
        options = InstallOptions(skip_repair=skip_repair, flapping=self._flaps.flapping())
        report = background_pass.run(self.record, options, read)
        self._waiting = None
        self.record, self.missing = records.load(workspace), report.missing
        self._timer = min(self._timer, self._next_look_at_writers(), *skip_repair.values())
        steps, outside = report.steps, watched_paths.outside_copies(self.record)
        # Copies that are left alone cause no prompt pass as they are written.
        kept = [step for step in steps if step.is_draft]
        self._drafts = {
            f"{step.path}/": step.installed.editing or () for step in kept if step.installed
        }
        unrepaired = (s for s in steps if s.path in skip_repair and s.state == "modified")
        left = {step.path for step in (*kept, *unrepaired)}
        self._relevant = outside.union(watched_paths.copies(steps, left))
        self._swept = self._relevant.union(
            watched_paths.copies(kept),
            (f"{step.path}/{path}" for step in kept for path in step.added),
            watched_paths.settings(workspace),
        )
        self._signature = watched_paths.signature(self._swept, started)
        self._record_results(report, collected)

    def _must_wait(self, read: int | None) -> bool:
        if debounce.git_is_working(self.record.workspace.root):
            self._wait_for("Git, which holds its index.lock")
            return True
        until = self._settle_timer.lasts_until(self.record, read)
        self._timer = min(self._timer, until or math.inf)
        return until is not None

    def _wait_for(self, what: str) -> None:
        now = time.monotonic()
        self._waiting = self._waiting[0] if self._waiting else now, what
        self._timer = now + _RETRY_SECONDS

    def _next_look_at_writers(self) -> float:
        """Return when to look again at retired folders that a process still has open."""
        areas = (area for target in self.record.targets for area in staging_areas(target))
        if not any(map(os.path.lexists, areas)):
            self._writers_since = None
            return math.inf
        now = time.monotonic()
        self._writers_since = self._writers_since or now
        wait = max(_WRITER_SECONDS, (now - self._writers_since) / 10)
        return now + min(wait, _LONGEST_WRITER_SECONDS)

    def _is_in_draft(self, path: str) -> bool:
        for copy, saved in self._drafts.items():
            if path.startswith(copy):
                inner = path.removeprefix(copy)
                is_own = any(paths.within(inner, one) for one in saved)
                return not (is_own or any(map(paths.is_by_product, inner.split("/"))))
        return False

    def _record_results(self, report: Report, collected: Collector) -> None:
        changes = [step for step in report.steps if step.changes_disk]
        repaired = {step.path for step in changes if step.action == "repair"}
        # A repair that is needed again at once has not taken.
        for copy in repaired & (self._repaired | {saved.origin for saved in report.rescues}):
            self._repair_budget.spend(copy)
        self._repaired = repaired
        self._flaps.observe(report.steps, report.held, report.yanked)
        self.problem = next((str(p.error) for p in report.problems if p.fails), None)
        if changes:
            self.notice()  # to learn the new copies' files, and catch a write that raced the swap
        collected.notes += [_describe(step) for step in changes]
        collected.warnings += [f"{name} is held: {why}" for name, why in report.held.items()]
        collected.warnings += [*report.yanked.values(), *(str(p.error) for p in report.problems)]

    def _notice_in_root(self, path: str | None) -> None:
        root = self.record.workspace.root
        if path and not os.path.lexists(path):  # the workspace may be being deleted
            self._settle_timer.last_activity = time.monotonic()
        self.notice(None if path == str(root) else path)

    def _log(self, collected: Collector) -> None:
        root = self.record.workspace.root
        warnings = dict.fromkeys(text for text in (*collected.warnings, self.problem) if text)
        for text in (text for text in warnings if text not in self._said):
            self._journal.warn(f"{root}: {text}")
        for text in collected.notes:
            self._journal.note(f"{root}: {text}")
        self._said = set(warnings)


def _describe(step: Step) -> str:
    before = step.installed.pin.label if step.installed else None
    after = step.wanted.label if step.wanted else None
    moved = " -> ".join(dict.fromkeys(label for label in (before, after) if label))
    return f"{step.action} {step.name} {moved} in {step.target.name}"
