"""Bringing a rescue back."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from skillsync.git.hosts import source_syntax
from skillsync.skill import marker, paths
from skillsync.skill.marker import Marker
from skillsync.skill.pin import Pin
from skillsync.support import events, files, locks, words
from skillsync.support.errors import Error
from skillsync.workspace.disk import carry, on_disk, rescue, survey, tracked
from skillsync.workspace.disk.rescue import Rescue
from skillsync.workspace.disk.staging import Staging
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state import manifest
from skillsync.workspace.state.location import Workspace

NamesOf = Callable[[Pin], set[str]]
"""Gives every name that a skill has had."""


def restore(saved: Rescue, to: Path | None, *, dry_run: bool = False) -> Path:
    """Restore into a new folder, or in the old place, rescuing any newer work there first."""
    if to is not None:
        if os.path.lexists(to) and not (to.is_dir() and not any(to.iterdir())):
            raise Error(f"{to} already exists", "Give a new or empty folder to --to.")
        if not dry_run:
            to.mkdir(parents=True, exist_ok=True)
            rescue.copy(saved.content, to)
        return to
    if not saved.origin.parent.is_dir():
        raise Error(f"{saved.origin.parent} no longer exists", "Restore elsewhere with --to DIR.")
    tracked.check_untracked(saved.origin, manifest.load(Workspace(saved.workspace).manifest))
    if not dry_run:
        with locks.holding_folder(saved.workspace) if saved.workspace.is_dir() else nullcontext():
            put_back(saved, saved.origin, saved.workspace)
    return saved.origin


def put_back(saved: Rescue, place: Path, workspace: Path, instead: Marker | None = None) -> None:
    """Swap a rescue in, with the marker `instead` if given. The caller holds the lock."""
    staging = Staging(place.parent, workspace)
    staging.recover()
    with closing(staging):
        built = Path(staging.scratch(place.name))
        built.mkdir()
        # What the skill has saved since is newer than what the rescue holds of it.
        newer = [path for path in saved_files(saved) or () if os.path.lexists(place / path)]
        rescue.copy(saved.content, built, skip=set(newer) - set(saved.changed))
        if instead:
            files.remove(built / paths.MARKER)
            files.create(built / paths.MARKER, marker.render(instead), 0o444)
        staging.flush([place.name])
        staging.put(place.name)


def awaited(steps: Sequence[Step], names_of: NamesOf) -> dict[Path, set[str]]:
    """Return, for each new copy that may get saved files back, the names they are kept under."""
    installs = [step for step in steps if step.action == "install"]
    waiting = {s.path for s in steps if s.action == "remove" and s.found and s.found.foreign}
    waiting |= {saved.origin for saved in (rescue.every() if installs else ()) if saved.returns}
    # Only files that no copy takes under their own name are worth asking a registry about.
    unclaimed = {path.parent for path in waiting.difference(step.path for step in installs)}
    found = {}
    for step in installs if waiting else ():
        names = (
            names_of(step.wanted) if step.wanted and step.target.path in unclaimed else {step.name}
        )
        found[step.path] = {name for name in names if step.target.path / name in waiting}
    return found


def return_saved_files(built: Path, step: Step, names: set[str], workspace: Path) -> list[Rescue]:
    """Copy into a new copy what its skill had saved when it last left this target.

    Returns the rescues that were waiting for it. A namesake from another registry gets nothing.
    """

    def repository(one: Pin) -> str:
        return source_syntax.parse(one.registry, workspace).repository

    assert step.wanted is not None
    pin, origins = step.wanted, {step.target.path / name for name in names}
    waiting = [
        saved
        for saved in rescue.every(min(names) if len(names) == 1 else None)
        if saved.returns
        and saved.origin in origins
        and (was := marker_of(saved))
        and (was.pin.tree == pin.tree or repository(was.pin) == repository(pin))
    ]
    if not waiting:
        return []
    if back := carry.bring_back(waiting[0].content, built, saved_files(waiting[0]) or []):
        events.note(f"Brought back {words.some(back)}, which {pin.name} had saved, in {step.path}")
    return waiting


def marker_of(saved: Rescue) -> Marker | None:
    return on_disk.marker_in(saved.content, saved.name)


def saved_files(saved: Rescue) -> list[str] | None:
    """Return what the rescued folder held beside the skill; None for an unmanaged skill."""
    found = marker_of(saved)
    return survey.take(saved.content, found.files).foreign if found else None
