"""Reports on a workspace. None of them changes it."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from skillsync.registry import contact
from skillsync.skill import lfs_pointers, paths
from skillsync.skill.pin import Pin
from skillsync.support import clock, words
from skillsync.workspace.disk import plan, rescue, rolling, shadows, tracked, vendoring
from skillsync.workspace.disk.shadows import Shadow
from skillsync.workspace.disk.steps import Step, Tracked
from skillsync.workspace.driver import problems, withholding
from skillsync.workspace.driver.withholding import Withheld
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state import (
    effective_lock,
    location,
    lock,
    precedence,
    proposed,
    source_checks,
    targets,
)
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.precedence import Session
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from skillsync.skill.checks.loading import Miss

_RECENT_SECONDS = 7 * 24 * 3600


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
    is_withdrawn: bool = False
    """Whether the installed revision is yanked. `yanked` also speaks of the lock's."""
    disabled: bool = False
    yielded_to: Sequence[Path] = ()
    """The projects for whose sake this copy of the user's own is left out."""
    shadows: Sequence[Shadow] = ()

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
        if self.git_problem or self.step.refusal or self.not_allowed:
            return False
        if self.mismatch:
            return self.mismatch != _unfetched(self.step)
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
        return as_json(self.step, manifest, self.pin) | {
            "state": self.step.state,
            "stale": self.mismatch or self.outage,
            "ahead": self.ahead,
            "held": self.held,
            "yanked": self.yanked,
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


def status(workspace: Workspace, session: Session | None = None) -> Status:
    """Report on each copy. Shadows are looked for as in `session`, or else for every agent."""
    stored = WorkspaceState(workspace)
    wanted, locked, record = stored.manifest, stored.lock, stored.record
    stored.require_manifest()
    chosen = targets.in_use(workspace, (record.frozen and record.frozen_targets) or wanted.targets)
    yank_lookup = stored.yanks()
    now = effective_lock.compute(wanted, locked, record.overrides, yank_lookup)
    withheld = withholding.find(record, wanted, now.pins, chosen)
    steps = plan.make(now.pins, chosen, wanted, withheld=withheld.paths)
    seen = {(step.target, step.name) for step in steps}
    steps += [
        Step(target, name, "install", "missing", now.pins.get(name))
        for target in chosen
        for name in {**wanted.skills, **locked.entries, **now.pins}
        if (target, name) not in seen and name not in now.unneeded
    ]
    stale, outages = lock.stale(locked, wanted), _outages(stored)
    git_problems = {t: _git_problems(t, steps, vendor=wanted.vendor) for t in chosen}
    from skillsync.workspace.resolve import departures  # an install's --json need not load it

    holds = departures.among(wanted, now.pins.values()) | record.held
    copies, edits = [], proposed.of_workspace(workspace.root)
    session = session or _session(workspace)
    rivals = {target.path: session.rivals(target.path) for target in chosen}
    for step in sorted(steps, key=lambda step: step.name):
        entry, installed = locked.entries.get(step.name), step.installed and step.installed.pin
        pin = installed or step.wanted or (entry and entry.pin)
        override = now.overrides.get(step.name)
        withdrawn = installed and yank_lookup.reason(installed)
        yanked = now.yanked.get(step.name) or withdrawn
        refused = source_checks.refusal(stored, pin.registry) if pin else None
        copies.append(
            CopyStatus(
                step,
                entry.pin if entry else None,
                stale.get(step.name)
                or _lingering(step, withheld)
                or (None if yanked else _lock_mismatch(step) or _unfetched(step)),
                outages.get(wanted.registry_at(pin.registry) or "") if pin else None,
                bool(override and override.entry.pin == installed and not override.forced),
                None if refused else holds.get(step.name),
                yanked or None,
                git_problems[step.target].get(step.name),
                not_allowed=refused.message if refused else None,
                proposal=edits[step.name].note(step.state) if step.name in edits else None,
                is_withdrawn=bool(withdrawn),
                disabled=step.path in withheld.disabled,
                yielded_to=withheld.yielded.get(step.path, ()),
                shadows=shadows.find(step, rivals[step.target.path], own=rivals.keys()),
            )
        )
    listed = {step.name for step in steps}
    held = {name: why for name, why in record.held.items() if name not in listed}
    general = {key: why for key, why in stale.items() if key.endswith("*")}
    unknown = problems.of_damage(now.damage, fails=True)
    is_followed = bool(record.targets)
    return Status(wanted, chosen, copies, general, held, record.frozen, unknown, is_followed)


def recently_rescued(workspace: Workspace) -> list[str]:
    """Return the skills rescued here this week, as the daemon does that with nobody watching."""
    since = clock.format_time(time.time() - _RECENT_SECONDS)
    recent = (one for one in rescue.every() if one.workspace == workspace.root and one.date > since)
    edits = (one for one in recent if not (rolling.is_in_place(one) or _is_only_saved_files(one)))
    return sorted({one.name for one in edits})


def _is_only_saved_files(saved: rescue.Rescue) -> bool:
    """Return whether a rescue holds no edit, and its files are back or will be by themselves."""
    from skillsync.workspace.disk import restore  # few workspaces have a recent rescue

    own = restore.saved_files(saved) or []
    is_back = all(os.path.lexists(saved.origin / path) for path in saved.changed)
    is_own = all(any(paths.within(path, one) for one in own) for path in saved.changed)
    return is_own and (saved.returns or is_back)


def _session(workspace: Workspace) -> Session:
    """Return a session that starts here if this is in the project, and otherwise at its root."""
    agents = precedence.agents_to_check()
    if workspace.is_global:
        return Session(workspace, None, agents)
    start = workspace.root
    with suppress(FileNotFoundError):  # the current folder has been deleted
        start = Path.cwd() if location.find() == workspace else start
    return Session(location.find(is_global=True), start, agents)


def _lingering(step: Step, withheld: Withheld) -> str | None:
    """Say why a copy should not be there, if it is one to be left out."""
    if step.installed and step.path in withheld.disabled:
        return "it is disabled, but still here"
    if step.installed and step.path in withheld.yielded:
        return f"it hides the copy in {words.some(map(str, withheld.yielded[step.path]), 3)}"
    return None


def _outages(stored: WorkspaceState) -> dict[str, str]:
    found = {}
    for name, source in stored.manifest.sources().items():
        if outage := contact.outage(stored.config.current(source)):
            found[name] = f"{name} is stale since {outage.since}: {outage.cause}"
    return found


def as_json(
    step: Step, wanted: Manifest, pin: Pin | None, misses: "list[Miss] | None" = None
) -> dict[str, Any]:
    """Return a copy as a skill object. `pin` and `misses` may be of a revision still to come."""
    from skillsync.skill.checks import loading  # these load YAML, which the hook does not need
    from skillsync.workspace.commands import agent_view

    seen = agent_view.of_skill(step.target, step.name)
    known = pin.as_json() if pin else dict.fromkeys(Pin._fields) | {"authors": []}
    found, registry = step.found, pin and wanted.registry_at(pin.registry)
    return known | {
        **usage(wanted, registry, step.name),
        "name": step.name,
        "description": seen.description,
        "missed_by": loading.as_json(seen.misses if misses is None else misses),
        "registry": pin and (registry or pin.registry),
        "target": step.target.name,
        "location": str(step.path),
        "changed": found.changed if found else [],
        "foreign": found.foreign if found else [],
        "problem": str(step.refusal) if step.refusal else None,
    }


def usage(wanted: Manifest, registry: str | None, name: str) -> dict[str, Any]:
    from skillsync.registry.outcomes.scores import Scores
    from skillsync.registry.outcomes.tally import Tally

    if registry is None or registry not in wanted.registries:
        return Tally().as_json()
    return Scores(wanted.source(registry)).named(name).as_json()


def _lock_mismatch(step: Step) -> str | None:
    if step.installed is None or step.installed.pin == step.wanted:
        return None
    if step.wanted is None:
        return "it is no longer in the lock"
    same = step.wanted.label == step.installed.pin.label
    if same and step.state == "editing":  # a conflict's files count as its own
        return None
    return "its marker differs from the lock" if same else f"the lock has {step.wanted.label}"


def _unfetched(step: Step) -> str | None:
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


def _git_problems(target: Target, steps: list[Step], *, vendor: bool) -> dict[str, str]:
    """Say, by skill, which vendored copies Git ignores in part, or which others it tracks."""
    written = {s.name: s.installed.files for s in steps if s.target == target and s.installed}
    if not vendor:
        theirs = tracked.files_by_skill(target.path) if written else {}
        return {n: str(Tracked(target.path / n, theirs[n])) for n in written.keys() & theirs.keys()}
    ignored, found = vendoring.still_ignored(target.path), {}
    for name, files in written.items():
        if hidden := [path for path in (*files, paths.MARKER) if f"{name}/{path}" in ignored]:
            found[name] = (
                f"Git ignores {words.some(hidden, 3)}, so a clone would not get the whole skill; "
                "add each with `git add -f`"
            )
    return found
