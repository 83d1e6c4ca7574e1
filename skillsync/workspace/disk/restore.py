"""Bringing a rescue back."""

import os
from collections.abc import Iterable, Sequence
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


def return_saved_files(built: Path, origin: Path, pin: Pin, workspace: Path) -> list[Rescue]:
    """Copy into a new copy what its skill had saved when it was last removed from `origin`.

    Returns the rescues that were waiting for it. A namesake from another registry gets nothing.
    """

    def repository(one: Pin) -> str:
        return source_syntax.parse(one.registry, workspace).repository

    waiting = [
        saved
        for saved in rescue.every(origin.name)
        if saved.returns
        and saved.origin == origin
        and (was := marker_of(saved))
        and (was.pin.tree == pin.tree or repository(was.pin) == repository(pin))
    ]
    if not waiting:
        return []
    if back := carry.bring_back(waiting[0].content, built, saved_files(waiting[0]) or []):
        events.note(f"Brought back {words.some(back)}, which {pin.name} had saved in {origin}")
    return waiting


def hand_over(rescues: Iterable[Rescue], steps: Sequence[Step]) -> None:
    """Copy into each renamed skill what it had saved in the copy that went with its former name."""
    removed = {step.path for step in steps if step.action == "remove"}
    left = {saved.origin: saved for saved in rescues if saved.origin in removed}
    if not left:
        return
    from skillsync.skill.metadata import summary  # it loads YAML

    for step in (step for step in steps if step.action == "install"):
        about = summary.read((step.path / paths.SKILL_FILE).read_bytes(), step.name)
        saved = left.get(step.target.path / (about.traits.renamed_from or ""))
        was = marker_of(saved) if saved else None
        if not (saved and was and step.wanted and was.pin.registry == step.wanted.registry):
            continue
        if kept := carry.bring_back(saved.content, step.path, saved_files(saved) or []):
            events.note(f"Kept {words.some(kept)}, which {saved.name} had saved, in {step.path}")


def marker_of(saved: Rescue) -> Marker | None:
    return on_disk.marker_in(saved.content, saved.name)


def saved_files(saved: Rescue) -> list[str] | None:
    """Return what the rescued folder held beside the skill; None for an unmanaged skill."""
    found = marker_of(saved)
    return survey.take(saved.content, found.files).foreign if found else None
