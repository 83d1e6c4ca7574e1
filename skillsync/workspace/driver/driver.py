"""The one way through, for install, uninstall, update, outdated, sync, the daemon and the hook.

Read the state, ask what is wanted, resolve that by a policy, plan against the disk, and apply.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext

from skillsync.registry import cache
from skillsync.support import events, locks, second_core, words
from skillsync.support.errors import Error, Failure
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.driver import planning, to_lock, to_overrides, writing
from skillsync.workspace.driver.job import InstallOptions, Job, Report
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.policy import REPAIR, SYNC, Policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state import (
    effective_lock,
    lock,
    records,
    registry_moves,
    target_choice,
    targets,
)
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.workspace_state import WorkspaceState

Ask = Callable[[Job], InstallRequest]
"""Says what a command wants, given a job whose request asks for no change."""


@cache.self_mending
def run(workspace: Workspace, policy: Policy, ask: Ask, options: InstallOptions) -> Report:
    """Lock a workspace, and make it what `ask` wants."""
    wait, merging = not options.in_background, policy.writes_lock
    # Sync may be moving several projects alike, so it calls `make_way` after the last of them.
    holding = _locked if policy.unattended else opened
    with holding(workspace, dry_run=options.dry_run, wait=wait, merging=merging) as stored:
        return run_locked(stored, policy, ask, options)


def run_locked(stored: WorkspaceState, policy: Policy, ask: Ask, options: InstallOptions) -> Report:
    """As `run`, for a caller that has `opened` the workspace."""
    job = prepare(stored, policy, ask, options)
    if policy.unattended:
        chosen = target_choice.for_sync(stored, frozen=job.stays_frozen)
    else:
        manifest = job.request.manifest
        chosen = target_choice.for_person(stored, manifest, options.targets, only=options.frozen)
    leaves_others = job.request.only is not None or chosen.is_temporary
    former = [] if leaves_others and not chosen.adds_one else stored.former_targets(chosen.targets)
    job = job._replace(targets=chosen.targets, former_targets=former)
    rescues = [] if options.dry_run else writing.recover(stored.workspace, [*job.targets, *former])

    resolution = resolve(job)
    job = job._replace(request=job.request.renamed(resolution.renamed))
    if policy.unattended:
        desired = planning.plan_unattended(job, to_overrides.desired_state(job, resolution))
    else:
        desired = planning.plan_attended(job, to_lock.desired_state(job, resolution, chosen))

    report, overrides = desired.report, desired.record.overrides
    report.rescues += rescues
    edited = {step.name for step in report.steps if step.is_draft}
    ahead = (one.entry.pin for one in overrides.values() if not one.forced)
    report.ahead = {pin.name: pin for pin in ahead if pin.name not in edited}
    if not options.dry_run:
        target_choice.remember_consent(chosen)
        writing.save(job, desired)
        writing.apply(job, desired)
    elif not stored.workspace.is_global:
        from skillsync.workspace.driver import yielding

        yielding.foretell(stored.workspace.root, report.steps)
    return report


@contextmanager
def opened(
    workspace: Workspace, *, dry_run: bool, wait: bool = True, merging: bool = False
) -> Iterator[WorkspaceState]:
    """Read a workspace's state, and keep other commands out of it meanwhile.

    Afterwards, the user's own copies make way for what a project now holds.
    """
    with _locked(workspace, dry_run=dry_run, wait=wait, merging=merging) as stored:
        yield stored
    if not (dry_run or workspace.is_global):
        make_way([stored.record])


def make_way(projects: Iterable[Record]) -> None:
    """Sync those of the user's own skills that hide a project's copy, or need yield no longer.

    It reads only the cache. A failure is a warning, since the projects themselves are done.
    """
    try:
        user = records.of_user()
        if not (user.targets and user.workspace.manifest.exists()):
            return
        from skillsync.workspace.driver import yielding  # only for those who have their own

        if names := yielding.due(user, projects):
            options = InstallOptions(cached=True)
            report = run(
                user.workspace, SYNC, lambda job: job.request._replace(only=names), options
            )
            yielding.tell(report, names)
    except (Failure, OSError) as error:
        events.warn(f"your own skills may hide this project's, as they cannot be synced: {error}")


@contextmanager
def _locked(
    workspace: Workspace, *, dry_run: bool, wait: bool, merging: bool
) -> Iterator[WorkspaceState]:
    if workspace.is_global and not dry_run:
        workspace.root.mkdir(parents=True, exist_ok=True)
    with nullcontext() if dry_run else locks.holding_folder(workspace.root, wait=wait):
        stored = WorkspaceState(workspace, merging=merging)
        if not dry_run and stored.record.inode != workspace.root.stat().st_ino:
            from skillsync.workspace.disk import relocation  # few commands need it

            stored.record = relocation.claim(stored.record)
        if not dry_run and stored.record.yielded:
            from skillsync.workspace.driver import yielding

            yielding.follow_moved_projects(stored.record)
        try:
            yield stored
        finally:
            second_core.stop_all()


def prepare(stored: WorkspaceState, policy: Policy, ask: Ask, options: InstallOptions) -> Job:
    """Return the job: what the command wants, and the policy that holds in this workspace."""
    manifest, locked = stored.manifest, stored.lock
    if policy.writes_lock:
        manifest, locked = registry_moves.follow(manifest, locked, stored.config)
    without = tuple(dict.fromkeys((*manifest.without, *options.without)))
    manifest = manifest._replace(without=without)
    allowed = tuple(sorted({*stored.record.allowed_findings, *options.allow_findings}))
    # The targets say which of an upstream's builds is meant.
    wanted = (*options.targets, *manifest.targets) or targets.defaults(stored.workspace)
    targeted = manifest._replace(targets=wanted)
    fetcher = Fetcher(targeted, offline=options.offline, cached=options.cached, allowed=allowed)
    unchanged = InstallRequest(manifest, locked, dry_run=options.dry_run)
    job = Job(stored, unchanged, policy, options, fetcher, KnownCopies(stored.workspace))
    renamed = effective_lock.new_names(stored.record.overrides)
    job = job._replace(request=ask(job).by_both_names(renamed))
    if policy.unattended and (job.stays_frozen or not manifest.follow):
        return job._replace(policy=REPAIR)
    return job


def resolve(job: Job) -> Resolution:
    """Choose the revisions. An install with nothing to change does not even load the resolver."""
    request, policy = job.request, job.policy
    if not (policy.unattended or policy.upgrade):
        stale = lock.stale(request.lock, request.manifest)
        if policy.lock_only:
            _check_not_stale(job, stale)
        if not (stale or request.upgrade or request.renewed or request.added or request.discarded):
            return Resolution(request.lock.entries)
    from skillsync.workspace.resolve import renames
    from skillsync.workspace.resolve.context import ResolveContext

    return renames.resolve(ResolveContext(job.stored, request, policy, job.fetcher, job.targets))


def _check_not_stale(job: Job, stale: dict[str, str]) -> None:
    exists = job.request.lock.exists
    if stale or not exists:
        reasons = words.some((f"{name}: {why}" for name, why in stale.items()), 4)
        cause = f"is stale ({reasons})" if exists else "is missing"
        raise Error(
            f"{job.stored.workspace.lock} {cause}, and --frozen never writes it",
            "Run `skillsync install` and commit the lock.",
        )
