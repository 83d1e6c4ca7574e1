"""What `status` finds: about one copy, and about a whole workspace."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.skill import lfs_pointers
from skillsync.skill.pin import Pin
from skillsync.support import words
from skillsync.workspace.commands import copy_json
from skillsync.workspace.disk.shadows import Shadow
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.resolve.advisories import Advisory
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.targets import Target


class CopyStatus(NamedTuple):
    step: Step
    locked: Pin | None
    mismatch: str | None
    """Why the copy, or its lock entry, is not what the manifest asks for."""
    outage: str | None
    ahead: bool
    held: str | None
    yanked: str | None
    git_problem: str | None = None
    """Why Git's view of this copy is wrong: it ignores a vendored file, or tracks another."""
    not_allowed: str | None = None
    """Why this machine may not use the copy's source."""
    proposal: str | None = None
    """How the proposal of an edit of this skill stands."""
    is_hidden: bool = False
    """Whether a team server keeps its skill from this person."""
    is_withdrawn: bool = False
    """Whether the installed revision is yanked. `yanked` also speaks of the lock's."""
    disabled: bool = False
    yielded_to: Sequence[Path] = ()
    """The projects for whose sake this copy of the user's own is left out."""
    shadows: Sequence[Shadow] = ()
    advisory: Advisory = Advisory()

    @property
    def is_left_out(self) -> bool:
        """Whether the copy is absent on purpose."""
        return self.step.state == "missing" and bool(self.disabled or self.yielded_to)

    @property
    def condition(self) -> str:
        """One word for a person: the state on disk, unless that alone would mislead."""
        if self.is_left_out:
            return "disabled" if self.disabled else "yielded"
        return "shadowed" if self.shadows and self.step.state == "ok" else self.step.state

    @property
    def agent_notes(self) -> list[str]:
        """Why agents do not get this copy, in words."""
        from skillsync.skill.checks import loading  # it loads YAML, which the hook does not need

        if self.is_left_out and self.yielded_to:
            return [f"it would hide the copy in {words.some(map(str, self.yielded_to), 3)}"]
        agents: dict[str, list[str]] = {}
        for one in self.shadows:
            fact = f"{'will' if one.is_certain else 'may'} load {one.path} ({one.label}) instead"
            agents.setdefault(fact, []).append(one.agent)
        return [f"{loading.named(some)} {fact}" for fact, some in agents.items()]

    @property
    def pin(self) -> Pin | None:
        """What is installed, else what should be."""
        return self.step.installed.pin if self.step.installed else self.step.wanted or self.locked

    @property
    def needs_install(self) -> bool:
        """Whether `install` would put right something that is wrong with this copy."""
        if self.git_problem or self.step.refusal or self.not_allowed or self.step.is_draft:
            return False
        if self.is_hidden:
            return False
        if self.mismatch:
            return self.mismatch != unfetched(self.step)
        return self.step.state in ("modified", "missing") and not (self.yanked or self.is_left_out)

    @property
    def is_as_locked(self) -> bool:
        is_in_order = self.step.state == "ok" or self.is_left_out
        faults = (self.mismatch, self.yanked, self.git_problem, self.not_allowed)
        return is_in_order and not any(faults)

    @property
    def is_fine(self) -> bool:
        return self.is_as_locked and not self.shadows

    def as_json(self, manifest: Manifest) -> dict[str, Any]:
        return copy_json.as_json(self.step, manifest, self.pin) | {
            "state": self.step.state,
            "stale": self.mismatch or self.outage,
            "ahead": self.ahead,
            "held": self.held,
            "yanked": self.yanked,
            **self.advisory.as_json(),
            "not_allowed": self.not_allowed,
            "proposal": self.proposal,
            "disabled": self.disabled,
            "yielded_to": [str(root) for root in self.yielded_to],
            "shadowed_by": [shadow.as_json() for shadow in self.shadows],
            "locked_revision": self.locked and self.locked.revision,
            "problem": str(self.step.refusal) if self.step.refusal else self.git_problem,
        }


class Status(NamedTuple):
    manifest: Manifest
    targets: list[Target]
    copies: list[CopyStatus]
    stale: dict[str, str]
    """What is wrong with the lock beyond any one copy."""
    held: dict[str, str]
    """What sync holds back that has no copy."""
    frozen: bool
    unknown: list[Problem]
    """Registries whose yanks could not be read."""
    is_followed: bool
    """Whether the daemon and `sync --all` know of this workspace."""

    @property
    def is_as_locked(self) -> bool:
        return not (self.stale or self.unknown) and all(copy.is_as_locked for copy in self.copies)

    @property
    def is_fine(self) -> bool:
        return self.is_as_locked and all(copy.is_fine for copy in self.copies)


def unfetched(step: Step) -> str | None:
    """Say which of a copy's files are Git LFS pointers, which older locks can name."""
    if step.installed is None or step.state != "ok":
        return None
    small = (path for path, file in step.installed.files.items() if file.size in lfs_pointers.SIZES)
    found = [path for path in small if lfs_pointers.parse((step.path / path).read_bytes())]
    if not found:
        return None
    return (
        f"the lock names Git LFS pointers instead of the content of {words.some(found, 3)}; "
        f"`skillsync update {step.name}` locks the content"
    )
