"""One pass over a workspace from the cache: repair, and move ahead. The lock is never written."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from skillsync.registry import cache
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.commands import operations
from skillsync.workspace.disk import plan
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.driver import merged_edits
from skillsync.workspace.driver import problems as verdicts
from skillsync.workspace.resolve import screening
from skillsync.workspace.resolve.course import Course
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.follow import Follower
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state import effective_lock, target_choice, workspace_state
from skillsync.workspace.state.effective_lock import YankLookup
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import Report, WorkspaceState

T = TypeVar("T")

_CONTESTED = "it keeps being rewritten, so it is left alone for now; see `skillsync edit`"
_CEDED = (
    "something else, such as the daemon of a container, keeps changing it back, so it is left "
    "alone; stop one of the two and run `skillsync sync`"
)


@dataclass(frozen=True)
class SyncOptions:
    by_hand: bool = True
    """A person's sync releases a frozen workspace, and waits its turn."""
    cached: bool = True
    """Whether to read the cache alone, which something else keeps fresh."""
    dry_run: bool = False
    only: Collection[str] | None = None
    discarded: Collection[str] = ()
    """Skills whose edits are undone even where `on_edit = "keep"` would leave them."""
    seen: Collection[str] = ()
    """Trees that a person has just published, which therefore need not wait for one."""
    contested: Collection[Path] = ()
    """Copies whose edits are not to be undone this time."""
    ceded: Mapping[Path, Pin | None] = field(default_factory=dict)
    """Copies that someone else keeps changing, each with what it is not to be made again."""
    before_writing: Callable[[], None] = lambda: None
    """May raise, to give the pass up."""


class Pass(NamedTuple):
    report: Report
    lacking: set[str]


@cache.self_mending
def run(workspace: Workspace, options: SyncOptions) -> Pass:
    with workspace_state.opened(workspace, dry_run=options.dry_run, wait=options.by_hand) as stored:
        return within(stored, options)


def within(stored: WorkspaceState, options: SyncOptions) -> Pass:
    manifest, record = stored.manifest, stored.record
    _check_whole(stored)
    if options.by_hand and options.only is None:
        stored.record = replace(record, frozen=False)
    targets = target_choice.for_sync(stored)
    former = (
        stored.former_targets(targets) if options.only is None and not stored.record.frozen else []
    )
    report, allowed = Report(manifest), record.allowed_findings
    fetcher = Fetcher(manifest, offline=False, cached=options.cached, allowed=allowed)
    if not options.dry_run:
        stored.recover([*targets, *former], report)
    yank_lookup = YankLookup(manifest, stored.config)
    course = Follower(stored, fetcher, targets, yank_lookup, options.seen).course()
    if options.only is not None:
        options = replace(options, only=_with_dependencies(stored, course, options.only))
    _plan(stored, report, course, fetcher, targets, yank_lookup, options)
    report.steps += plan.make({}, former, manifest)
    report.problems = _problems(stored, report, course)
    report.problems += verdicts.of_damage(yank_lookup.damage(), fails=True)
    screening.point_out_risks(report.steps, fetcher)
    if options.only is not None:
        course.overrides = _merged(record.overrides, course.overrides, options.only)
        course.held = _merged(record.held, course.held, options.only)
    report.ahead = {name: one.pin for name, one in course.overrides.items() if not one.forced}
    report.held, report.yanked = course.held, course.yanked
    if not options.dry_run:
        new = replace(
            stored.record, overrides=course.overrides, held=course.held, followed=course.followed
        )
        stored.record = record
        options.before_writing()
        stored.remember(new, targets, course.vetted)
        options.before_writing()
        stored.apply(report, fetcher, course.pins, targets, former, options.before_writing)
    return Pass(report, course.lacking)


def _with_dependencies(stored: WorkspaceState, course: Course, names: Collection[str]) -> set[str]:
    from skillsync.workspace.state import lock_graph

    entries = effective_lock.entries(stored.lock, course.overrides)
    return lock_graph.reached(entries, list(names))


def _plan(
    stored: WorkspaceState,
    report: Report,
    course: Course,
    fetcher: Fetcher,
    targets: list[Target],
    yank_lookup: YankLookup,
    options: SyncOptions,
) -> None:
    manifest, discarded = stored.manifest, options.discarded
    planned = plan.make(course.pins, targets, manifest, only=options.only, discarded=discarded)
    opened = [step for step in planned if step.state == "editing" and not options.dry_run]
    if [step for step in opened if merged_edits.close(stored, step, fetcher)]:
        planned = plan.make(course.pins, targets, manifest, only=options.only, discarded=discarded)
    for step in planned:
        reason = step.installed and yank_lookup.reason(step.installed.pin)
        if reason:
            course.yanked.setdefault(step.name, reason)
        if not _is_feasible(step, course, fetcher, options):
            leaves = reason and step.action in ("remove", *WRITES) and not manifest.vendor
            step = step._replace(action="remove", wanted=None) if leaves else _idle(step)
        report.steps.append(step)


def _problems(stored: WorkspaceState, report: Report, course: Course) -> list[Problem]:
    problems = [Problem(step.name, step.refusal, True) for step in report.steps if step.refusal]
    problems += [
        Problem(s.name, verdicts.kept(s), False) for s in report.steps if s.action == "keep"
    ]
    staying = (step for step in report.steps if step.action != "remove")
    present = {step.name for step in staying if step.installed or step.changes_disk}
    wanted = {*stored.manifest.skills, *stored.lock.entries} - present
    for name, why in course.held.items():
        if name in wanted:
            problems.append(Problem(name, Error(f"{name} is not installed: {why}"), True))
        elif name in course.undelivered:
            problems.append(Problem(name, Error(f"{name} is not up to date: {why}"), True))
    return problems


def _check_whole(stored: WorkspaceState) -> None:
    """A file cut short can still be valid TOML, and would seem to want nothing."""
    workspace, manifest = stored.workspace, stored.manifest
    operations.require_manifest(workspace, manifest)
    if stored.lock.entries and not (manifest.skills or manifest.subscriptions):
        raise Error(
            f"{workspace.manifest} wants no skills, unlike the lock, so it may be half written",
            "If that is what you want, run `skillsync install`.",
        )
    if not stored.lock.exists and not manifest.follow:
        raise Error(f"{workspace.lock} is missing", "Run `skillsync install`.")


def _is_feasible(step: Step, course: Course, fetcher: Fetcher, options: SyncOptions) -> bool:
    """One skill that cannot be written must not keep the others back."""
    if step.name in course.untouched:
        return False
    if step.action == "repair" and step.path in options.contested:
        course.held[step.name] = _CONTESTED
        return False
    if step.changes_disk and (step.path, step.wanted) in options.ceded.items():
        course.held[step.name] = _CEDED
        return False
    if step.wanted and step.action in WRITES:
        try:
            fetcher.hold(step.wanted)
        except Error as error:
            course.held[step.name] = error.message
            course.lacking.add(error.message)
            return False
    return True


def _idle(step: Step) -> Step:
    return step._replace(action="none", wanted=step.installed.pin if step.installed else None)


def _merged(old: dict[str, T], new: dict[str, T], names: Collection[str]) -> dict[str, T]:
    kept = {name: value for name, value in old.items() if name not in names}
    return kept | {name: value for name, value in new.items() if name in names}
