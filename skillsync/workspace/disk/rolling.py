"""Rolling rescues: the latest state of work that is still being written.

An open edit lies in a folder that Git ignores, where `git clean -fdx` would take it for good.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillsync.skill import paths
from skillsync.support import folders
from skillsync.workspace.disk import rescue, survey
from skillsync.workspace.disk.rescue import Rescue
from skillsync.workspace.disk.steps import Step


def save_edit(step: Step, workspace: Path) -> None:
    """Bring the rescue of an edited copy that is being left alone up to date."""
    assert step.installed is not None and step.found is not None
    by_skill = step.installed.editing or ()
    changed = [*step.found.edited, *step.added]
    series = _series(step.path)
    if changed and series:
        unwanted = [*step.found.by_products, *(p for p in step.found.foreign if p in by_skill)]
        save(step.path, step.path, workspace, changed, unwanted, series)


def end_edit(copy: Path) -> None:
    """Delete the rescues of an edit that is still in place, once it is safely kept elsewhere."""
    if series := _series(copy):
        drop(copy, series)


@contextmanager
def continuing_edit(copy: Path) -> Iterator[None]:
    """Keep an edit's rescues as its own while the block gives its copy a new marker."""
    before = _series(copy)
    yield
    for saved in _of_series(copy, before) if before else []:
        rescue.amend(saved._replace(series=_series(copy)))


@contextmanager
def ending_edit(copy: Path) -> Iterator[None]:
    """Delete an edit's rolling rescues if the block replaces its copy, and so rescues it anew."""
    before = _series(copy)
    yield
    if before and before != _series(copy):
        drop(copy, before)


def is_in_place(saved: Rescue) -> bool:
    """Return whether this is the rolling rescue of an edit that is still there."""
    return saved.series is not None and saved.series == _series(saved.origin)


def save(
    folder: Path, origin: Path, workspace: Path, changed: list[str], skip: list[str], series: str
) -> None:
    """Rescue `folder`, in place of the last rescue of the series if that holds no other files.

    A folder that has only lost files may be in the middle of being deleted, so it is not saved.
    """
    last = next(iter(_of_series(origin, series)), None)
    before = _contents(last.content, []) if last else {}
    if _contents(folder, skip).items() <= before.items():
        return
    saved = rescue.save(folder, origin, workspace, changed, skip, series=series)
    if last and last.id != saved.id and before.keys() <= _contents(saved.content, []).keys():
        rescue.delete(last)


def drop(origin: Path, series: str) -> None:
    for saved in _of_series(origin, series):
        rescue.delete(saved)


def _of_series(origin: Path, series: str) -> list[Rescue]:
    namesakes = rescue.every(origin.name)
    return [one for one in namesakes if (one.origin, one.series) == (origin, series)]


def _series(copy: Path) -> str | None:
    """Identify one edit by its marker, which is written anew whenever another edit begins."""
    try:
        found = (copy / paths.MARKER).stat()
    except OSError:
        return None
    return folders.key(found.st_ino, found.st_mtime_ns)


def _contents(root: Path, skip: list[str], folder: str = "") -> dict[str, object]:
    found: dict[str, object] = {}
    for entry in (root / folder).glob("*"):
        path = paths.join(folder, entry.name)
        if path in skip:
            continue
        if survey.is_folder(entry):
            found |= _contents(root, skip, path)
        elif (content := survey.content_of(entry)) is not None:
            found[path] = content
    return found
