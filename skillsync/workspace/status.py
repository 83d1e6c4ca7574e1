"""Reports on a workspace. None of them changes it."""

from pathlib import Path
from typing import Any, NamedTuple

from skillsync.skill import paths
from skillsync.skill.pin import Pin
from skillsync.workspace import lock, manifest, operations, plan, targets
from skillsync.workspace.manifest import Manifest
from skillsync.workspace.place import Workspace
from skillsync.workspace.plan import Step


class Copy(NamedTuple):
    step: Step
    stale: str | None
    """Why the copy, or its lock entry, is not what the manifest asks for."""

    @property
    def pin(self) -> Pin | None:
        """What is installed, else what should be."""
        return self.step.installed.pin if self.step.installed else self.step.wanted

    @property
    def is_fine(self) -> bool:
        return self.step.state == "ok" and not self.stale


class Status(NamedTuple):
    manifest: Manifest
    copies: list[Copy]
    stale: dict[str, str]
    """What is wrong with the lock beyond any one copy."""

    @property
    def is_fine(self) -> bool:
        return not self.stale and all(copy.is_fine for copy in self.copies)


def status(workspace: Workspace) -> Status:
    wanted, locked = manifest.load(workspace.manifest), lock.load(workspace.lock)
    operations.require_manifest(workspace, wanted)
    chosen = targets.resolve(workspace, wanted.targets or targets.defaults(workspace))
    pins = {name: entry.pin for name, entry in locked.entries.items()}
    steps = plan.make(pins, chosen, wanted)
    seen = {(step.target, step.name) for step in steps}
    steps += [
        Step(target, name, "install", "missing", None)
        for target in chosen
        for name in wanted.skills
        if (target, name) not in seen
    ]
    stale = lock.stale(locked, wanted)
    steps.sort(key=lambda step: step.name)
    copies = [Copy(step, stale.get(step.name) or _off_the_lock(step)) for step in steps]
    return Status(wanted, copies, {key: why for key, why in stale.items() if key.endswith("*")})


def as_json(step: Step, wanted: Manifest, pin: Pin | None) -> dict[str, Any]:
    """A copy as a skill object. `pin` is the revision to describe it by."""
    known = pin.as_json() if pin else dict.fromkeys(Pin._fields) | {"authors": []}
    found = step.found
    return known | {
        "name": step.name,
        "description": _description(step.path),
        "registry": pin and (wanted.registry_at(pin.registry) or pin.registry),
        "target": step.target.name,
        "location": str(step.path),
        "changed": found.changed if found else [],
        "foreign": found.foreign if found else [],
        "problem": str(step.refusal) if step.refusal else None,
    }


def _off_the_lock(step: Step) -> str | None:
    if step.installed is None or step.installed.pin == step.wanted:
        return None
    if step.wanted is None:
        return "it is no longer in the lock"
    same = step.wanted.label == step.installed.pin.label
    return "its marker differs from the lock" if same else f"the lock has {step.wanted.label}"


def _description(folder: Path) -> str:
    from skillsync.skill import limits, summary

    for name in (paths.SKILL_FILE, paths.SKILL_FILE.lower()):
        if (folder / name).is_file():
            try:
                with (folder / name).open("rb") as file:
                    return summary.read(file.read(limits.SKILL_FILE_BYTES), "").description
            except OSError:
                break
    return ""
