"""Following a project whose folder was renamed or moved, so that it goes on being synced."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from skillsync.skill import paths
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.disk import on_disk, rescue, survey
from skillsync.workspace.state import lock, proposed, records
from skillsync.workspace.state.location import MANIFEST
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import Target

_MOST_FOLDERS = 50_000
_FEW_FOLDERS = 2_000


def follow(record: Record) -> Record | None:
    """Return the record of a workspace wherever it now is, or None once it has been forgotten."""
    root = record.workspace.root
    if root.exists():
        inode = root.stat().st_ino
        if record.inode not in (None, inode):  # usually it was only deleted and cloned again
            return _moved_among(record, islice(_nearby(root), _FEW_FOLDERS)) or record
        return _moved_among(record, [(root.resolve(), inode)]) or record  # a link is left
    if not record.is_gone:
        return record
    if moved := search(record):
        return moved
    records.forget(record)
    events.warn(
        f"{root} is gone, so it is forgotten. If it was moved, it gets no more updates or yanks "
        "until you run `skillsync sync` in its new place."
    )
    return None


def search(record: Record) -> Record | None:
    """Look for a workspace that is gone, and return its record if it has only moved."""
    return _moved_among(record, islice(_nearby(record.workspace.root), _MOST_FOLDERS))


def claim(record: Record) -> Record:
    """Return the record for a folder that a command runs in, and that is new under this name."""
    workspace = record.workspace
    if record.inode is not None:
        follow(record)
        return records.load(workspace)
    inode = workspace.root.stat().st_ino
    for other in [] if record.targets else records.every():
        root = other.workspace.root
        if other.inode == inode and root.exists() and root.stat().st_ino == inode:
            continue  # one folder under two names, or another file system
        if moved := _moved_among(other, [(workspace.root, inode)]):
            return moved
    return record


def _moved_among(record: Record, folders: Iterable[tuple[Path, int]]) -> Record | None:
    """Find the workspace among folders and their inodes, and move what is stored of it there."""
    if record.inode is None or record.workspace.is_global:
        return None
    for folder, inode in folders:
        is_it = inode == record.inode and folder != record.workspace.root
        if is_it and _holds_its_skills(moved := _at(record, folder)):
            old = record.workspace.root
            if not records.path_of(moved.workspace).exists():
                records.save(moved)
            for saved in (one for one in rescue.every() if one.workspace == old):
                origin = _rebased(saved.origin, old, folder)
                rescue.amend(saved._replace(origin=origin, workspace=folder))
            proposed.follow_move(old, folder)
            records.forget(record)
            events.note(f"{old} has moved to {folder}, and is synced there from now on")
            return records.load(moved.workspace)
    return None


def _at(record: Record, root: Path) -> Record:
    targets = tuple(_rebased(path, record.workspace.root, root) for path in record.targets)
    return replace(record, workspace=record.workspace._replace(root=root), targets=targets)


def _rebased(path: Path, old: Path, new: Path) -> Path:
    return new / path.relative_to(old) if path.is_relative_to(old) else path


def _holds_its_skills(record: Record) -> bool:
    """Return whether a copy that was installed is there, as an inode can be given out again."""
    if not (record.workspace.root / MANIFEST).exists():
        return False
    targets = [Target(str(path), path) for path in record.targets]
    names = {name for target in targets for name in survey.listed(target.path)}
    pins = (on_disk.pin_of(name, targets) for name in names)
    return any(pin and pin.tree in record.approved for pin in pins) or _locks_disabled(record)


def _locks_disabled(record: Record) -> bool:
    """Return whether the lock names a skill that was disabled, and so has no copy to go by."""
    with suppress(Error):
        if record.disabled:
            entries = lock.load(record.workspace.lock).entries
            return not record.disabled.isdisjoint(entries)
    return False


def _nearby(lost: Path) -> Iterator[tuple[Path, int]]:
    """Yield the folders around where `lost` was, nearest first, as far out as the user's home."""
    nearest = next(parent for parent in lost.parents if parent.is_dir())
    home = Path.home().resolve()
    starts = [nearest, *(parent for parent in nearest.parents if parent.is_relative_to(home)), home]
    seen = set()
    for start in starts:
        pending = deque([start])
        while pending:
            if (folder := pending.popleft()) in seen:
                continue
            seen.add(folder)
            for child, inode in _children(folder):
                yield child, inode
                if not paths.is_by_product(child.name):
                    pending.append(child)


def _children(folder: Path) -> Iterator[tuple[Path, int]]:
    """Yield a folder's visible subfolders. A project in the trash is no longer wanted."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield Path(entry.path), entry.stat(follow_symlinks=False).st_ino
