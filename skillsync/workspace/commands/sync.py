"""Sync: fetch the registries side by side, then repair each workspace and move it forward."""

import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.registry.read.registry import Registry
from skillsync.support import events
from skillsync.support.errors import Error, Failure
from skillsync.workspace.commands import fetching
from skillsync.workspace.commands.fetching import FetchJob
from skillsync.workspace.disk import relocation
from skillsync.workspace.driver import driver
from skillsync.workspace.driver.job import InstallOptions, Job, Report
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state import lock_graph, records
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState

_GRACE_SECONDS = 2
_Fetch = Callable[[FetchJob], object]
_Answers = queue.SimpleQueue[tuple[Source, BaseException | None]]


class SyncResults(NamedTuple):
    reports: dict[Workspace, Report]
    errors: list[Failure]
    is_complete: bool = True
    """False while some registry has not answered yet."""


def from_cache(workspace: Workspace, options: InstallOptions) -> Report:
    """Make one pass over a workspace, reading only the cache."""
    return driver.run(workspace, policy.SYNC, _ask, replace(options, cached=True))


def one_skill(
    stored: WorkspaceState, name: str, *, discard: bool = False, reviewed: Collection[str] = ()
) -> Report:
    """Sync one skill and its dependencies. `reviewed` are trees that need not wait."""

    def ask(job: Job) -> InstallRequest:
        only = frozenset(lock_graph.reached(stored.synced_entries(), [name]))
        discarded = frozenset([name] if discard else [])
        return _ask(job)._replace(only=only, discarded=discarded, reviewed=frozenset(reviewed))

    return driver.run_locked(stored, policy.SYNC, ask, InstallOptions())


def every_workspace() -> list[Workspace]:
    """Return the workspaces that are here now, following any that moved."""
    found = filter(None, map(relocation.follow, list(records.every())))
    return list(dict.fromkeys(one.workspace for one in found if one.workspace.manifest.exists()))


def run(workspaces: Sequence[Workspace], *, dry_run: bool = False) -> SyncResults:
    """Do what `skillsync sync` does, and return all that changed in its passes."""
    jobs, options = fetching.jobs_for(workspaces), InstallOptions(dry_run=dry_run)
    try:
        *early, final = passes(workspaces, jobs, lambda one: from_cache(one, options), by_hand=True)
    except BaseException:
        transport.stop_all()
        raise
    if not dry_run:
        driver.make_way(records.load(one) for one in final.reports if not one.is_global)
        _share_outcomes([job.source for job in jobs])
        for results in reversed(early):
            for workspace in results.reports.keys() & final.reports.keys():
                _include(results.reports[workspace], final.reports[workspace])
    return final


def passes(
    workspaces: Sequence[Workspace],
    jobs: list[FetchJob],
    make_pass: Callable[[Workspace], Report],
    *,
    by_hand: bool = False,
) -> Iterator[SyncResults]:
    """Fetch, and yield the results of each pass over the workspaces.

    A slow registry does not keep the others' skills waiting: a pass is made without it.
    """
    failures: dict[Source, Failure] = {}
    fetch = partial(fetching.fetch, then=partial(_check_rollouts, by_hand=by_hand))
    for _ in range(2):  # a pass can find the cache gone, or lacking the content of a large file
        for is_complete in _fetch_all(jobs, fetch, failures):
            reports, errors = _pass_over(workspaces, make_pass)
            yield SyncResults(reports, [*failures.values(), *errors], is_complete)
        jobs = [job for job in jobs if job.source not in failures and fetching.is_incomplete(job)]
        if not jobs:
            return


def _ask(job: Job) -> InstallRequest:
    """Ask for no change. A manifest that is cut short can be valid, and seem to want nothing."""
    stored = job.stored
    workspace, manifest = stored.workspace, stored.manifest
    stored.require_manifest()
    if stored.lock.entries and not (manifest.skills or manifest.subscriptions):
        raise Error(
            f"{workspace.manifest} wants no skills, unlike the lock, so it may be half written",
            "If that is what you want, run `skillsync install`.",
        )
    if not stored.lock.exists and not manifest.follow:
        raise Error(f"{workspace.lock} is missing", "Run `skillsync install`.")
    return job.request


def _check_rollouts(registry: Registry, *, by_hand: bool) -> None:
    """Fetch the outcomes that can halt a roll-out. The hook does so only when a delay has ended."""
    if not registry.rollouts.has_stages:
        return
    from skillsync.registry.rollouts import checks  # most registries have no rule

    if by_hand or checks.is_due(registry):
        checks.check(registry.source)


def _fetch_all(
    jobs: list[FetchJob], fetch: _Fetch, failures: dict[Source, Failure]
) -> Iterator[bool]:
    """Fetch side by side, adding to `failures`. Yield False after each long wait, then True."""
    answers: _Answers = queue.SimpleQueue()
    for job in jobs:
        threading.Thread(target=_fetch, args=[job, fetch, answers], daemon=True).start()
    deadline = time.monotonic() + _GRACE_SECONDS
    for _ in jobs:
        try:
            source, failure = answers.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            yield False
            source, failure = answers.get()
            deadline = time.monotonic() + _GRACE_SECONDS
        if isinstance(failure, Failure):
            failures[source] = failure
        elif isinstance(failure, OSError):
            failures[source] = Error(f"{source}: {failure}", "Mend that and sync again.")
        elif failure:
            raise failure
    yield True


def _fetch(job: FetchJob, fetch: _Fetch, answers: _Answers) -> None:
    try:
        fetch(job)
    except BaseException as error:  # noqa: BLE001 - handed to the waiting thread
        answers.put((job.source, error))
    else:
        answers.put((job.source, None))


def _pass_over(
    workspaces: Sequence[Workspace], make_pass: Callable[[Workspace], Report]
) -> tuple[dict[Workspace, Report], list[Failure]]:
    reports, errors = {}, []
    # The user's own comes last, as what it must leave out depends on what the projects hold.
    for workspace in sorted(workspaces, key=lambda one: one.is_global):
        try:
            # Cron lacks the shell's variables, so where the targets are comes from the record.
            record = records.load(workspace)
            reports[workspace] = make_pass(record.workspace if record.targets else workspace)
        except Failure as error:
            errors.append(error)
        except OSError as error:
            errors.append(Error(f"{workspace.root}: {error}", "Mend that and sync again."))
    return reports, errors


def _share_outcomes(sources: list[Source]) -> None:
    """Exchange counts and reports. They wait for the skills, and never fail a sync."""
    from skillsync.workspace.browse import inventory, using  # the daemon's passes do not need them

    try:
        inventory.update_reports()
        for notice in inventory.notices():
            events.note(notice)
        for result in using.share(sources, asked=False):
            if isinstance(result, Error):
                events.warn(result.message)
    except Error as error:
        events.warn(str(error))


def _include(earlier: Report, later: Report) -> None:
    """Add what an earlier pass changed to a later one's report."""
    done = {step.path: step for step in earlier.steps if step.changes_disk}
    steps = [step for step in later.steps if step.changes_disk or step.path not in done]
    later.steps = [*done.values(), *steps]
    later.rescues += earlier.rescues
