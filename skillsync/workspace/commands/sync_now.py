"""`skillsync sync`: ask the registries side by side, then make a pass over each workspace."""

import queue
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.support import events
from skillsync.support.errors import Error, Failure
from skillsync.workspace.commands import fetching, sync
from skillsync.workspace.commands.fetching import FetchJob
from skillsync.workspace.commands.sync import Pass
from skillsync.workspace.disk import relocation
from skillsync.workspace.state import records
from skillsync.workspace.state.location import Workspace

_GRACE_SECONDS = 2
_Answers = queue.SimpleQueue[tuple[Source, BaseException | None]]


class SyncResults(NamedTuple):
    passes: list[tuple[Workspace, Pass]]
    errors: list[Failure]


def every_workspace() -> list[Workspace]:
    """Return the workspaces that are here now, following any that moved."""
    found = filter(None, map(relocation.follow, list(records.every())))
    return list(dict.fromkeys(one.workspace for one in found if one.workspace.manifest.exists()))


def run(workspaces: Sequence[Workspace], *, dry_run: bool = False) -> SyncResults:
    try:
        return _run(workspaces, dry_run)
    except BaseException:
        transport.stop_all()
        raise


def _run(workspaces: Sequence[Workspace], dry_run: bool) -> SyncResults:
    needs = []
    for workspace in workspaces:
        with suppress(Error):  # its pass reports that
            needs.append(fetching.needs_of(workspace))
    wanted = list(fetching.combine(needs).values())
    early, failures = _fetch_all(wanted, workspaces, dry_run)
    final = _passes(workspaces, dry_run)
    again = [need for need in wanted if need.source not in failures and fetching.is_wanting(need)]
    if again:
        more, failed = _fetch_all(again, workspaces, dry_run)
        early, failures = [*early, *final.passes, *more], failures | failed
        final = _passes(workspaces, dry_run)
    if not dry_run:
        _share([need.source for need in wanted])
    latest = dict(final.passes)
    for workspace, done in reversed([] if dry_run else early):
        if workspace in latest:
            _include(done, latest[workspace])
    return SyncResults(final.passes, [*failures.values(), *final.errors])


def _fetch_all(
    needs: list[FetchJob], workspaces: Sequence[Workspace], dry_run: bool
) -> tuple[list[tuple[Workspace, Pass]], dict[Source, Failure]]:
    """Fetch side by side. Return the passes that were made meanwhile, and each failure."""
    answers: _Answers = queue.SimpleQueue()
    for need in needs:
        threading.Thread(target=_fetch, args=[need, answers], daemon=True).start()
    early: list[tuple[Workspace, Pass]] = []
    failures = {}
    for _ in needs:
        try:
            source, answer = answers.get(timeout=None if dry_run else _GRACE_SECONDS)
        except queue.Empty:  # a slow registry does not keep the others' skills waiting
            early += _passes(workspaces, dry_run).passes
            source, answer = answers.get()
        if isinstance(answer, Failure):
            failures[source] = answer
        elif answer:
            raise answer
    return early, failures


def _share(followed: list[Source]) -> None:
    """Counts are a courtesy: they wait for the skills, and never fail a sync."""
    from skillsync.workspace.browse import using

    try:
        for result in using.share(followed, asked=False):
            if isinstance(result, Error):
                events.warn(result.message)
    except Error as error:
        events.warn(str(error))


def _fetch(need: FetchJob, answers: _Answers) -> None:
    try:
        fetching.fetch(need)
    except BaseException as error:  # noqa: BLE001 - handed to the waiting thread
        answers.put((need.source, error))
    else:
        answers.put((need.source, None))


def _passes(workspaces: Sequence[Workspace], dry_run: bool) -> SyncResults:
    outcome = SyncResults([], [])
    for workspace in workspaces:
        try:
            # Cron lacks the shell's variables, so where the targets are comes from the record.
            record = records.load(workspace)
            known = record.workspace if record.targets else workspace
            outcome.passes.append((workspace, sync.run(known, sync.SyncOptions(dry_run=dry_run))))
        except Failure as error:
            outcome.errors.append(error)
        except OSError as error:
            outcome.errors.append(Error(f"{workspace.root}: {error}", "Mend that and sync again."))
    return outcome


def _include(earlier: Pass, later: Pass) -> None:
    done = {step.path: step for step in earlier.report.steps if step.changes_disk}
    steps = [step for step in later.report.steps if step.changes_disk or step.path not in done]
    later.report.steps = [*done.values(), *steps]
    later.report.rescues += earlier.report.rescues
