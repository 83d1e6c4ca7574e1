"""What a command leaves undone, in words for the person who ran it."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from skillsync.registry.yanks import DAMAGE_HINT, Yanked
from skillsync.support import files, words
from skillsync.support.errors import Error, NotDownloaded, NotFound, NotShared, RemoteError
from skillsync.workspace.disk.steps import Step, Tracked
from skillsync.workspace.driver.job import DesiredState, Job, Report
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state.effective_lock import EffectiveLock
from skillsync.workspace.state.manifest import Manifest

_MOST_SKIPS = 6
_WORDS_OF_A_CAUSE = 6


def of_resolution(job: Job, resolution: Resolution) -> Iterator[Problem]:
    """Yield a problem for each skill that did not get its best revision."""
    request = job.request
    for subscription, error in resolution.unlisted.items():
        yield Problem(f"{subscription.registry}:*", error, fails=True)
    for name, error in of_stale_servers(job).items() if job.policy.upgrade else ():
        yield Problem(f"{name}:*", error, fails=True)
    for name, error in resolution.failures:
        old = request.lock.entries.get(name)
        if name in request.imported:
            yield not_imported(name, error)
        elif name in request.added or old is None or old.is_dependency:
            yield skipped(name, error)
        elif isinstance(error, RemoteError):  # one message does for all of a registry's skills
            yield Problem(name, error, fails=True)
        elif not isinstance(error, Yanked):  # a yanked lock entry is reported in its own right
            yield _stays(job, name, error, fails=not isinstance(error, NotFound))
    for name, error in resolution.shadowed:
        yield skipped(name, error)
    for name, error in resolution.unsolved.items():
        if name in request.lock.entries:
            yield _stays(job, name, error, fails=True)
        else:
            yield Problem(name, Error(f"skipped {name}: {error.message}", error.hint), fails=False)


def of_stale_servers(job: Job) -> dict[str, Error]:
    """Return, by registry, why the team server that answered may not have the newest revisions."""
    opened = {name: job.fetcher.opened(one) for name, one in job.request.manifest.sources().items()}
    return {name: why for name, one in opened.items() if one and (why := one.staleness())}


def skipped(name: str, error: Error) -> Problem:
    """Return the problem of a skill that was never installed, and is left out."""
    is_sentence = error.message.startswith((f"{name} is ", f"{name} fits "))
    lead = f"skipped {name}:" if isinstance(error, Yanked) or is_sentence else "skipped"
    told = Error(f"{lead} {error.message}", error.hint)
    return Problem(name, told, fails=isinstance(error, NotDownloaded))


def summarize(found: Iterable[Problem]) -> list[Error]:
    """Return the errors of these problems. Many skipped skills get a line for each cause."""
    named = {problem.error: problem.name for problem in found}
    skips = [error for error in named if _is_skip(error)]
    if len(skips) <= _MOST_SKIPS:
        return list(named)
    by_cause: dict[str, list[Error]] = {}
    for error in skips:
        by_cause.setdefault(_cause(error, named[error]), []).append(error)
    groups = sorted(by_cause.values(), key=len, reverse=True)
    lines = []
    for first, *others in groups[:_MOST_SKIPS]:
        alike = words.some(named[error] for error in others)
        more = f" For the same cause, so {'are' if others[1:] else 'is'} {alike}." if others else ""
        lines.append(Error(first.message, (first.hint + more).strip()))
    if rest := [named[error] for group in groups[_MOST_SKIPS:] for error in group]:
        hint = "Install one by name to see its cause."
        lines.append(Error(f"skipped {words.some(rest, 24)} for other causes", hint))
    return [*lines, *(error for error in named if not _is_skip(error))]


def _is_skip(error: Error) -> bool:
    return error.message.startswith("skipped")


def _cause(error: Error, name: str) -> str:
    """Return the plain words of a message, without the names, paths and numbers in it."""
    plain = (word for word in error.message.split() if word.isalpha() and word != name)
    return " ".join(list(dict.fromkeys(plain))[:_WORDS_OF_A_CAUSE])


def not_imported(name: str, error: Error) -> Problem:
    return Problem(name, Error(f"{name} was not imported: {error.message}", error.hint), fails=True)


def check_steps(steps: Sequence[Step], desired: DesiredState, *, adopting: bool) -> None:
    """Raise what must stop a person's command before anything changes."""
    for step in steps:
        # What cannot be adopted must not be locked either, or every clone would fail on it.
        cannot_adopt = adopting and isinstance(step.refusal, Tracked)
        if step.refusal and (cannot_adopt or step.name in desired.required):
            raise step.refusal
        if step.wanted and step.action not in ("none", "install", "keep", "refuse"):
            _check_not_the_source(step, desired.report.manifest)


def of_steps(steps: Sequence[Step], *, edits_fail: bool) -> Iterator[Problem]:
    """Yield a problem for each copy that is refused, or is left with an edit in it."""
    for step in steps:
        if step.refusal:
            yield Problem(step.name, step.refusal, fails=True)
        elif step.action == "keep":
            yield Problem(step.name, _kept(step), fails=edits_fail)


def of_holds(desired: DesiredState) -> Iterator[Problem]:
    """Yield the holds that fail a sync: the skill is absent, or could not be brought up to date."""
    report = desired.report
    staying = (step for step in report.steps if step.action != "remove")
    present = {step.name for step in staying if step.installed or step.changes_disk}
    absent = {*report.manifest.skills, *desired.lock.entries} - present
    for name, why in report.held.items():
        if desired.only is not None and name not in desired.only:
            continue
        if name in absent:
            yield Problem(name, Error(f"{name} is not installed: {why}"), fails=True)
        elif name in desired.undelivered:
            yield Problem(name, Error(f"{name} is not up to date: {why}"), fails=True)


def of_yanks(
    now: EffectiveLock, only: Collection[str] | None, manifest: Manifest, *, updated: bool
) -> Iterator[Problem]:
    """Yield a problem for each lock entry that is yanked. With `updated`, `update` has tried."""
    for name, reason in now.yanked.items():
        if only is not None and name not in only:
            continue
        if override := now.overrides.get(name):
            reason += f"; {override.entry.pin.label} is installed instead"
        elif not manifest.vendor:
            reason += "; it is not installed"
        hint = f"Lock another revision with `skillsync {_relock(name, manifest, updated)}`."
        yield Problem(name, Error(reason, hint), fails=override is None)


def check_frozen(report: Report) -> None:
    """Raise if a locked revision is yanked, or might be."""
    if report.yanked:
        commands = (
            f"`skillsync {_relock(name, report.manifest, False)}`" for name in report.yanked
        )
        raise Error(
            "; ".join(report.yanked.values()),
            f"Run {words.some(commands)} and commit the lock, or pass --allow-yanked.",
        )
    if report.failed:
        raise next(problem.error for problem in report.problems if problem.fails)


def of_damage(damage: dict[str, str], *, fails: bool) -> list[Problem]:
    return [Problem(f"{name}:*", Error(why, DAMAGE_HINT), fails) for name, why in damage.items()]


def _stays(job: Job, name: str, error: Error, *, fails: bool) -> Problem:
    label = job.request.lock.entries[name].pin.label
    where = " in the lock" if isinstance(error, NotShared) else ""
    return Problem(
        name, Error(f"{name} stays at {label}{where}: {error.message}", error.hint), fails
    )


def _kept(step: Step) -> Error:
    if step.state == "editing":
        return Error(
            f"{step.path} is being edited, so it is left alone",
            f"Run `skillsync publish {step.name}` or `skillsync edit {step.name} --discard`.",
        )
    return Error(
        f'{step.path} is edited, and on_edit = "keep" leaves it alone',
        f"Run `skillsync publish {step.name}`, or `skillsync edit {step.name} --discard`.",
    )


def _relock(name: str, manifest: Manifest, updated: bool) -> str:
    """Return the command that takes a skill off its revision. `update` cannot undo a pin."""
    want = manifest.skills.get(name)
    exact = want and want.which and (updated or want.which.kind != "range")
    return f"install {name}@latest" if exact else f"update {name}"


def _check_not_the_source(step: Step, wanted: Manifest) -> None:
    assert step.wanted is not None
    registry = wanted.registry_at(step.wanted.registry)
    folder = wanted.source(registry).path if registry else None
    if folder is None:
        return
    origin = folder / step.wanted.path
    around = [one for path in (origin, origin.resolve()) for one in (path, *path.parents)]
    if step.path in around or any(files.is_same(one, step.path) for one in around):
        raise Error(
            f"{step.path} is where {step.name} would be installed from, and also to",
            "Publish it and install it from the registry, or choose another --target.",
        )
