"""Reports on a workspace. None of them changes it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from skillsync.registry import contact
from skillsync.skill import paths
from skillsync.skill.package import Listing
from skillsync.support import clock, words
from skillsync.support.errors import NotShared
from skillsync.workspace.commands.copy_status import CopyStatus, Status, unfetched
from skillsync.workspace.disk import plan, rescue, rolling, shadows, tracked, vendoring
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.disk.steps import Step, Tracked
from skillsync.workspace.driver import problems, withholding
from skillsync.workspace.driver.withholding import Withheld
from skillsync.workspace.resolve import advisories
from skillsync.workspace.resolve.advisories import Advisory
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
from skillsync.workspace.state.precedence import Session
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState

_RECENT_SECONDS = 7 * 24 * 3600


def status(workspace: Workspace, session: Session | None = None, *, quick: bool = False) -> Status:
    """Report on each copy. Shadows are looked for as in `session`, or else for every agent.

    Every byte is read, unless `quick` lets `lstat` vouch for the copies that have not changed.
    """
    from skillsync.workspace.resolve import departures  # the Python API's install need not load it

    stored = WorkspaceState(workspace)
    wanted, locked, record = stored.manifest, stored.lock, stored.record
    stored.require_manifest()
    chosen = targets.in_use(workspace, (record.frozen and record.frozen_targets) or wanted.targets)
    yank_lookup = stored.yanks()
    now = effective_lock.compute(wanted, locked, record.overrides, yank_lookup)
    withheld = withholding.find(record, wanted, now.pins, chosen)
    known = KnownCopies(workspace) if quick else None
    steps = plan.make(now.pins, chosen, wanted, withheld=withheld.paths, known=known)
    seen = {(step.target, step.name) for step in steps}
    steps += [
        Step(target, name, "install", "missing", now.pins.get(name))
        for target in chosen
        for name in {**wanted.skills, **locked.entries, **now.pins}
        if (target, name) not in seen and name not in now.unneeded
    ]
    stale, outages = lock.stale(locked, wanted), _outages(stored)
    git_problems = _git_problems(chosen, steps, vendor=wanted.vendor)
    gone = departures.among(wanted, now.pins.values())
    holds = {name: why.message for name, why in gone.items()} | record.held
    advice = advisories.among(wanted, {step.installed.pin for step in steps if step.installed})
    copies, edits = [], proposed.of_workspace(workspace.root)
    session = session or _session(workspace)
    finder = shadows.Finder({target.path: session.rivals(target.path) for target in chosen})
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
                or (None if yanked else _lock_mismatch(step) or unfetched(step)),
                outages.get(wanted.registry_at(pin.registry) or "") if pin else None,
                bool(override and override.entry.pin == installed and not override.forced),
                None if refused else holds.get(step.name),
                yanked or None,
                git_problems[step.target].get(step.name),
                not_allowed=refused.message if refused else None,
                proposal=edits[step.name].note(step.state) if step.name in edits else None,
                is_withdrawn=bool(withdrawn),
                is_hidden=isinstance(gone.get(step.name), NotShared),
                disabled=step.path in withheld.disabled,
                yielded_to=withheld.yielded.get(step.path, ()),
                shadows=finder.find(step),
                advisory=advice.get(installed, Advisory()) if installed else Advisory(),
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
    """Return whether a rescue holds no edit, and no copy is now without its files."""
    from skillsync.workspace.disk import restore  # few workspaces have a recent rescue

    own = restore.saved_files(saved) or []
    is_back = all(os.path.lexists(saved.origin / path) for path in saved.changed)
    is_own = all(any(paths.within(path, one) for one in own) for path in saved.changed)
    return is_own and (saved.returns or is_back or not saved.origin.exists())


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


def _lock_mismatch(step: Step) -> str | None:
    if step.installed is None or step.installed.pin == step.wanted:
        return None
    if step.wanted is None:
        return "it is no longer in the lock"
    same = step.wanted.label == step.installed.pin.label
    if same and step.state == "editing":  # a conflict's files count as its own
        return None
    if step.state == "editing":
        return f"{step.wanted.label} waits until you publish or discard your edit"
    return "its marker differs from the lock" if same else f"the lock has {step.wanted.label}"


def _git_problems(
    chosen: list[Target], steps: list[Step], *, vendor: bool
) -> dict[Target, dict[str, str]]:
    """Say, by skill, which vendored copies Git ignores in part, or which others it tracks."""
    written: dict[Target, dict[str, Listing]] = {target: {} for target in chosen}
    for step in steps:
        if step.installed:
            written[step.target][step.name] = step.installed.files
    if vendor:
        return {target: _ignored_in_part(target, written[target]) for target in chosen}
    theirs = tracked.in_targets([target.path for target in chosen if written[target]])
    return {
        target: {
            name: str(Tracked(target.path / name, files))
            for name, files in theirs.get(target.path, {}).items()
            if name in written[target]
        }
        for target in chosen
    }


def _ignored_in_part(target: Target, written: dict[str, Listing]) -> dict[str, str]:
    ignored, found = vendoring.still_ignored(target.path), {}
    for name, files in written.items():
        if hidden := [path for path in (*files, paths.MARKER) if f"{name}/{path}" in ignored]:
            found[name] = (
                f"Git ignores {words.some(hidden, 3)}, so a clone would not get the whole skill; "
                "add each with `git add -f`"
            )
    return found
