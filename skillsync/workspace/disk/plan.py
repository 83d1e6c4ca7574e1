"""The plan: what each copy is, and what would make it what is wanted. Planning changes nothing."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from skillsync.skill import marker, paths
from skillsync.skill.marker import Marker
from skillsync.skill.pin import Pin
from skillsync.support import events, files, formats
from skillsync.support.errors import Error
from skillsync.workspace.disk import git_files, on_disk, survey
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.disk.steps import Action, State, Step
from skillsync.workspace.disk.survey import Survey
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.targets import Target


def make(
    wanted: Mapping[str, Pin],
    targets: Sequence[Target],
    manifest: Manifest,
    *,
    only: Collection[str] | None = None,
    adopt: bool = False,
    discarded: Collection[str] = (),
    required: Collection[str] = (),
    withheld: Collection[Path] = (),
    known: KnownCopies | None = None,
) -> list[Step]:
    """Return a step for each wanted skill in each target, and each copy no longer wanted.

    The copies in `withheld` are not wanted, though their skills may be. Every byte is read,
    except of the copies that are `known` to be unchanged.
    """
    places = [
        (target, name)
        for target in targets
        for name in sorted({*wanted, *_names_in(target.path)} if only is None else only)
    ]
    steps = []
    for target, name in events.track("Checking", places):
        pin = None if withheld and target.path / name in withheld else wanted.get(name)
        if step := _step(target, name, pin, manifest, adopt, name in discarded, known):
            steps.append(step._replace(for_good=True) if name in discarded else step)
    if not any(step.changes_disk for step in steps):
        return steps
    from skillsync.workspace.disk import tracked  # it starts Git, which an idle install need not

    steps = tracked.leave_alone(steps, manifest, wanted.keys() if adopt else required)
    # Releasing a copy gives it up for good, and a withheld one is to come back.
    return [
        step._replace(action="none") if step.action == "release" and step.path in withheld else step
        for step in steps
    ]


def is_managed(folder: Path) -> bool:
    return not folder.is_symlink() and on_disk.marker_in(folder) is not None


def _names_in(target: Path) -> Iterator[str]:
    """Yield a target's entries, with a copy whose case or Unicode form changed as its skill."""
    for name in survey.listed(target):
        usual = name.lower() if name.isascii() else unicodedata.normalize("NFC", name.lower())
        is_respelt = usual != name and files.is_same(target / name, target / usual)
        yield usual if is_respelt and is_managed(target / usual) else name


def _step(
    target: Target,
    name: str,
    wanted: Pin | None,
    manifest: Manifest,
    adopt: bool,
    discard: bool,
    known: KnownCopies | None,
) -> Step | None:
    path = f"{target.path}/{name}"
    keep_edits = manifest.keep_edits and not (adopt or discard)
    if known and (unchanged := known.recall(path)):
        return _managed(target, name, wanted, *unchanged, keep_edits)
    if not os.path.lexists(path):
        return Step(target, name, "install", "missing", wanted) if wanted else None
    damage = None
    try:
        installed = None if os.path.islink(path) else marker.read(path, name)
    except Error as error:
        if isinstance(error, formats.TooNew):
            return Step(target, name, "refuse", "modified", wanted, refusal=error)
        installed, damage = None, error
    if installed is None:
        if _is_cut_short(Path(path)):
            return Step(target, name, "repair" if wanted else "remove", "modified", wanted)
        if wanted is None:
            refused = Step(target, name, "refuse", "modified", None, refusal=damage)
            return refused if damage else None
        # When both branches updated a vendored copy, the merged lock says which is meant.
        adopt |= bool(damage and manifest.vendor and _is_conflicted(Path(path, paths.MARKER)))
        return _unmanaged(Step(target, name, "adopt", "missing", wanted), damage, adopt)
    if installed.editing is not None:
        found = survey.take(path, installed.files)
        # Only a person who names the skill gives up an edit; a changed lock does not.
        action: Action = "remove" if wanted is None and discard else "keep"
        return Step(target, name, action, "editing", wanted, installed, found)
    writable = None if manifest.vendor or manifest.keep_edits else False
    if known:
        found = known.take_survey(path, installed, writable=writable)
    else:
        found = survey.take(path, installed.files, writable=writable)
    return _managed(target, name, wanted, installed, found, keep_edits)


def _managed(
    target: Target,
    name: str,
    wanted: Pin | None,
    installed: Marker,
    found: Survey,
    keep_edits: bool,
) -> Step:
    state: State = "modified" if found.changed else "ok"
    step = Step(target, name, "none", state, wanted, installed, found)
    if state == "ok" and wanted == installed.pin:
        return step
    return step._replace(action=_action(step, keep_edits))


def _action(step: Step, keep_edits: bool) -> Action:
    assert step.installed is not None
    is_edited = step.state == "modified"
    is_kept = is_edited and keep_edits and not survey.is_blank(step.path / paths.SKILL_FILE)
    if is_kept and not (step.wanted and on_disk.is_identical(step.path, step.wanted)):
        return "keep"
    if step.wanted is None:
        return "remove"
    return "repair" if step.wanted == step.installed.pin else "update"


def _is_conflicted(file: Path) -> bool:
    return file.is_file() and formats.has_conflict(file.read_text(errors="replace"))


def _is_cut_short(folder: Path) -> bool:
    """Return whether a folder with no readable marker is an install that a power cut spoilt."""
    if not survey.is_folder(folder):
        return False
    if os.path.lexists(folder / paths.MARKER):
        return survey.is_blank(folder / paths.MARKER)
    held = (path for path in folder.rglob("*") if not path.is_dir())
    is_ours = folder.name in git_files.ignored_names(folder.parent)
    return is_ours and any(folder.iterdir()) and all(map(survey.is_blank, held))


def _is_remnant(folder: Path) -> bool:
    """Return whether a folder has only what Git leaves behind of a skill, such as a `.env`."""
    return survey.is_folder(folder) and all(
        paths.is_by_product(name) or paths.is_environment_file(name) for name in os.listdir(folder)
    )


def _unmanaged(step: Step, damage: Error | None, adopt: bool) -> Step:
    assert step.wanted is not None
    path = step.path
    if _is_remnant(path) or on_disk.is_identical(path, step.wanted):
        return step._replace(action="take-over")
    if adopt:
        return step
    refusal = damage or Error(
        f"{path} is an unmanaged skill that differs from {step.name} {step.wanted.label}, "
        "so it was left untouched",
        "Publish it, rename it, or run `skillsync install --adopt` to rescue and replace it.",
    )
    state: State = "modified" if damage else "missing"
    return step._replace(action="refuse", state=state, refusal=refusal)
