"""Planning the steps that bring the copies to the desired state, and fetching what they need."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from skillsync.registry import contact
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, RemoteError
from skillsync.workspace.disk import plan
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.driver import problems, to_lock, withholding
from skillsync.workspace.driver.job import DesiredState, Job
from skillsync.workspace.driver.withholding import Withheld
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state import proposed, source_checks

_KEEPS_CHANGING = "it keeps being rewritten, so it is left alone for now; see `skillsync edit`"
_FLAPPING = (
    "something else, such as the daemon of a container, keeps changing it back, so it is left "
    "alone; stop one of the two and run `skillsync sync`"
)


def plan_attended(job: Job, resolved: DesiredState) -> DesiredState:
    """Plan a person's command. Whatever it cannot do without stops it before anything is saved."""
    desired = to_lock.apply_known_yanks(job, resolved)
    if refusals := _refused_sources(job, desired):
        raise refusals[0]
    withheld = _withheld(job, desired)
    steps = _plan_and_fetch(job, desired, withheld)
    if job.policy.lock_only and not job.options.offline:
        _ask_about_yanks(job)
    # Fetching may have brought news of a yank.
    first, desired = desired, to_lock.apply_known_yanks(job, resolved)
    withheld = _withheld(job, desired)
    if (desired.pins, desired.report.yanked) != (first.pins, first.report.yanked):
        steps = _plan_and_fetch(job, desired, withheld)
    if job.policy.lock_only:
        problems.check_frozen(desired.report)
    for step in steps:
        if step.wanted and step.action in WRITES:
            job.fetcher.prefetch(step.wanted)  # a tampered or deceitful skill raises here
    _finish(job, desired, steps, withheld)
    if desired.only is None:
        _release_holds(job, desired)
    return desired


def plan_unattended(job: Job, desired: DesiredState) -> DesiredState:
    """Plan a pass of sync. A skill that cannot be written is held, and keeps no other back."""
    withheld, report, yanks = _withheld(job, desired), desired.report, job.stored.yanks()
    planned = _plan(job, desired, withheld)
    if not job.options.dry_run and (edits := [step for step in planned if step.state == "editing"]):
        from skillsync.workspace.driver import merged_edits  # it loads the code for publishing

        closed = [
            step for step in edits if merged_edits.end_if_merged(job.stored, step, job.fetcher)
        ]
        planned = _plan(job, desired, withheld) if closed else planned
    for edit in proposed.of_workspace(job.stored.workspace.root).values():
        if edit.ending and job.request.includes(edit.name):
            from skillsync.workspace.driver import proposed_edits

            planned = (
                _plan(job, desired, withheld)
                if proposed_edits.settle(job, edit, planned)
                else planned
            )
    steps = []
    for step in planned:
        yank = yanks.reason(step.installed.pin) if step.installed else None
        if yank:
            report.yanked.setdefault(step.name, yank)
        if _is_feasible(job, desired, step, withheld):
            steps.append(step)
        elif yank and step.action in ("remove", *WRITES) and not report.manifest.vendor:
            steps.append(step._replace(action="remove", wanted=None))
        else:
            staying = step.installed.pin if step.installed else None
            steps.append(step._replace(action="none", wanted=staying))
    _finish(job, desired, steps, withheld)
    absent = {copy.name for copy in withheld.paths}  # on purpose, so a hold does not fail them
    report.problems += [one for one in problems.of_holds(desired) if one.name not in absent]
    report.problems += [Problem("*", one, fails=True) for one in _refused_sources(job, desired)]
    return desired


def _refused_sources(job: Job, desired: DesiredState) -> list[Error]:
    """Return an error for each source that the command would use, and that is not allowed."""
    names = desired.pins.keys() if desired.only is None else desired.pins.keys() & desired.only
    pins = (desired.pins[name] for name in names - job.request.discarded)
    return source_checks.refusals(job.stored, pins)


def _withheld(job: Job, desired: DesiredState) -> Withheld:
    desired.record = withholding.following_renames(job, desired.record, desired.pins)
    return withholding.find(desired.record, desired.report.manifest, desired.pins, job.targets)


def _plan(job: Job, desired: DesiredState, withheld: Withheld) -> list[Step]:
    return plan.make(
        desired.pins,
        job.targets,
        desired.report.manifest,
        only=desired.only,
        adopt=job.options.adopt,
        discarded=job.request.discarded,
        required=desired.required,
        withheld=withheld.paths,
        known=job.known,
    )


def _plan_and_fetch(job: Job, desired: DesiredState, withheld: Withheld) -> list[Step]:
    steps = [
        step._replace(action="none") if step.name in desired.untouched else step
        for step in _plan(job, desired, withheld)
    ]
    steps = _without_unshared(job, steps)
    problems.check_steps(steps, desired, adopting=job.options.adopt)
    job.fetcher.gather(step.wanted for step in steps if step.wanted and step.action in WRITES)
    return steps


def _without_unshared(job: Job, steps: list[Step]) -> list[Step]:
    """Refuse the copies of what a team server hides from this person, so that the rest go ahead.

    With --frozen that includes those in place, since their yanks would never be heard of.
    """
    is_frozen = job.policy.lock_only and not job.options.offline
    needed = [step for step in steps if step.wanted and (is_frozen or step.action in WRITES)]
    by_address: dict[str, set[Pin]] = {}
    for pin in filter(None, (step.wanted for step in needed)):
        by_address.setdefault(pin.registry, set()).add(pin)
    hidden: dict[Pin | None, Error] = {}
    for address, pins in by_address.items():
        if (source := job.stored.yanks().source(address)).server:
            with _asking_about_yanks() if is_frozen else nullcontext():
                hidden.update(job.fetcher.contents.not_shared(source, pins, ask=is_frozen).items())
    return [
        step._replace(action="refuse", refusal=hidden[step.wanted])
        if step.wanted in hidden and (is_frozen or step.action in WRITES)
        else step
        for step in steps
    ]


def _finish(job: Job, desired: DesiredState, steps: list[Step], withheld: Withheld) -> None:
    """Put the steps in the report, with what they leave undone, and warn of what arrives."""
    report = desired.report
    report.steps = steps + plan.make({}, job.former_targets, report.manifest)
    withholding.finish(job, desired, withheld)
    must_match = job.policy.lock_only and not job.policy.unattended
    report.problems += problems.of_steps(report.steps, edits_fail=must_match)
    if updates := [step for step in steps if step.action == "update"]:
        from skillsync.workspace.resolve import screening  # an idle install need not load it

        screening.point_out_risks(updates, job.fetcher.load)
    if arriving := [step for step in steps if step.action in WRITES and step.action != "repair"]:
        from skillsync.workspace.driver import misses

        misses.point_out(arriving, job, report)


def _ask_about_yanks(job: Job) -> None:
    yanks = job.stored.yanks()
    for address in {entry.pin.registry for entry in job.request.lock.entries.values()}:
        with _asking_about_yanks():
            job.fetcher.contents.ask_about_yanks(yanks.source(address))
    for stale in problems.of_stale_servers(job).values():
        with _asking_about_yanks():
            raise stale


@contextmanager
def _asking_about_yanks() -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        hint = f"{error.hint} --offline skips asking whether a skill was yanked."
        raise RemoteError(error.message, hint) from None


def _release_holds(job: Job, desired: DesiredState) -> None:
    """Drop the holds that installing by hand has settled: on pulled locks, and on new sources."""
    report, approved = desired.report, set(job.stored.record.approved)
    taken = {step.name for step in report.steps if step.wanted and step.wanted.tree not in approved}
    used = {contact.unused(report.manifest.address(name)) for name in report.manifest.registries}
    report.held = {n: why for n, why in report.held.items() if n not in taken and why not in used}


def _is_feasible(job: Job, desired: DesiredState, step: Step, withheld: Withheld) -> bool:
    """Return whether sync can take a step, and put why not in the report."""
    held = desired.report.held
    if step.name in desired.untouched and step.path not in withheld.paths:
        return False
    if step.action == "repair" and step.path in job.options.skip_repair:
        held[step.name] = _KEEPS_CHANGING
        return False
    if step.changes_disk and (step.path, step.wanted) in job.options.flapping.items():
        held[step.name] = _FLAPPING
        return False
    if step.wanted and step.action in WRITES:
        try:
            job.fetcher.prefetch(step.wanted)
        except Error as error:
            held[step.name] = error.message
            desired.report.missing.add(error.message)
            if step.state == "modified":
                desired.undelivered = {*desired.undelivered, step.name}
            return False
    return True
