"""What a plan leaves undone, in words for the person who ran the command."""

from collections.abc import Collection

from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state.effective_lock import EffectiveLock
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.workspace_state import Report


def of_steps(report: Report, insisted: Collection[str], *, frozen: bool) -> list[Problem]:
    """Raises what must stop the command before anything changes."""
    problems = []
    for step in report.steps:
        if step.refusal and step.name in insisted:
            raise step.refusal
        if step.refusal:
            problems.append(Problem(step.name, step.refusal, True))
        elif step.action == "keep":
            problems.append(Problem(step.name, kept(step), frozen))
        elif step.wanted and step.action not in ("none", "install"):
            _check_not_the_source(step, report.manifest)
    return problems


def of_yanks(
    wanted: EffectiveLock, only: Collection[str] | None, manifest: Manifest
) -> list[Problem]:
    problems = []
    for name, reason in wanted.yanked.items():
        if only is None or name in only:
            override = wanted.overrides.get(name)
            effect = "" if manifest.vendor else "; it is not installed"
            effect = f"; {override.pin.label} stands in" if override else effect
            hint = f"Lock another revision with `skillsync {_relock(name, manifest)}`."
            problems.append(Problem(name, Error(reason + effect, hint), override is None))
    return problems


def check_frozen(wanted: EffectiveLock, manifest: Manifest) -> None:
    if wanted.yanked:
        commands = words.some(f"`skillsync {_relock(name, manifest)}`" for name in wanted.yanked)
        raise Error(
            "; ".join(wanted.yanked.values()),
            f"Run {commands} and commit the lock, or pass --allow-yanked.",
        )
    if unknown := of_damage(wanted.damage, fails=True):
        raise unknown[0].error


def of_damage(damage: dict[str, str], *, fails: bool) -> list[Problem]:
    hint = "Mend it with plain Git; until then, yanks are unknown."
    return [Problem(f"{name}:*", Error(why, hint), fails) for name, why in damage.items()]


def kept(step: Step) -> Error:
    if step.state == "editing":
        return Error(
            f"{step.path} is being edited, so it is left alone",
            f"Run `skillsync publish {step.name}` or `skillsync edit {step.name} --discard`.",
        )
    return Error(
        f'{step.path} is edited, and on_edit = "keep" leaves it alone',
        f"Run `skillsync publish {step.name}`, or `skillsync edit {step.name} --discard`.",
    )


def _relock(name: str, manifest: Manifest) -> str:
    """`update` cannot take a skill off the revision that the manifest asks for."""
    want = manifest.skills.get(name)
    exact = want and want.which and want.which.kind != "range"
    return f"install {name}@latest" if exact else f"update {name}"


def _check_not_the_source(step: Step, wanted: Manifest) -> None:
    assert step.wanted is not None
    registry = wanted.registry_at(step.wanted.registry)
    folder = wanted.source(registry).path if registry else None
    if folder is None:
        return
    origin = folder / step.wanted.path
    if any(path.is_relative_to(step.path) for path in (origin, origin.resolve())):
        raise Error(
            f"{step.path} is where {step.name} would be installed from, and also to",
            "Publish it and install it from the registry, or choose another --target.",
        )
