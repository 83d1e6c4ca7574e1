"""Keeping the files that skillsync did not write when a copy is replaced."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from skillsync.skill import paths
from skillsync.workspace.disk import survey
from skillsync.workspace.disk.survey import Survey


def link(old: Path, new: Path, found: Survey) -> dict[str, int]:
    """Link a skill's own files into `new` before a swap, so that they are never absent.

    Returns the inode of each file that was linked, by path.
    """
    linked = {}
    for path in _leaves(old, found.foreign):
        if _has_room(new, path):
            with suppress(OSError):  # whatever cannot be linked is moved after the swap
                _make_parents(old, new, path)
                os.link(old / path, new / path, follow_symlinks=False)
                linked[path] = (new / path).lstat().st_ino
    return linked


def settle(old: Path, new: Path, linked: Mapping[str, int]) -> None:
    """Repeat in `new` what the skill did to its linked files just before the swap.

    Each file then has one name again, so that one deleted from now on is not brought back.
    """
    for path, inode in linked.items():
        was, now = _inode(old / path), _inode(new / path)
        with suppress(FileNotFoundError):
            if was == inode:
                (old / path).unlink()
            elif now == inode and was is None:
                (new / path).unlink()
            elif now == inode and not survey.is_folder(old / path):
                (old / path).replace(new / path)


def bring_back(saved: Path, new: Path, names: list[str]) -> list[str]:
    """Copy a skill's own files out of a rescue into `new`, and return those that had room."""
    copied = []
    for path in _leaves(saved, names):
        if _has_room(new, path):
            _make_parents(saved, new, path)
            shutil.copy2(saved / path, new / path, follow_symlinks=False)
            copied.append(path)
    return copied


def own_files(root: Path, found: Survey) -> list[Path]:
    """List every file that the skill, or a person, has added to a copy."""
    return [root / path for path in _leaves(root, found.foreign)]


def move(old: Path, new: Path, found: Survey) -> None:
    """Move into `new`, after a swap, the by-products and whatever arrived since `link`."""
    pending = found.foreign + found.by_products
    while pending:
        path = pending.pop()
        if _has_room(new, path):
            _make_parents(old, new, path)
            os.rename(old / path, new / path)
        elif (
            survey.is_folder(old / path)
            and _fits_parents(new, path)
            and survey.is_folder(new / path)
        ):
            pending += [f"{path}/{name}" for name in os.listdir(old / path)]


def would_be_lost(old: Path, new: Path | None, found: Survey, *, carrying: bool) -> list[str]:
    """Return the paths in `old` whose content would be gone once `new` has replaced it."""
    edits = [path for path in _leaves(old, found.edited) if not _is_kept(old, new, path)]
    others = [
        path
        for path in _leaves(old, found.foreign)
        if not _is_kept(old, new, path) and not (carrying and new and _has_room(new, path))
    ]
    return sorted(edits + others)


def make_accessible(folder: str | Path) -> None:
    """Undo a `chmod` that would stop us from reading, moving or rescuing what is in a folder."""
    mode = os.lstat(folder).st_mode
    needed = 0o700 if stat.S_ISDIR(mode) else 0o400 if stat.S_ISREG(mode) else 0
    if mode & needed != needed:
        os.chmod(folder, stat.S_IMODE(mode) | needed)
    if stat.S_ISDIR(mode) and not paths.is_by_product(os.path.basename(folder)):
        for name in os.listdir(folder):
            with suppress(FileNotFoundError):
                make_accessible(f"{folder}/{name}")


def _leaves(root: Path, names: list[str]) -> Iterator[str]:
    for path in names:
        if survey.is_folder(root / path):
            inner = (name for name in survey.listed(root / path) if not paths.is_by_product(name))
            yield from _leaves(root, [f"{path}/{name}" for name in inner])
        else:
            yield path


def _inode(path: Path) -> int | None:
    try:
        return path.lstat().st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None


def _has_room(new: Path, path: str) -> bool:
    # A second spelling of SKILL.md would be the same file on some machines.
    taken = paths.is_skill_file(path) or os.path.lexists(new / path)
    return not taken and _fits_parents(new, path)


def _fits_parents(new: Path, path: str) -> bool:
    above = (new / parent for parent in paths.parents(path))
    return all(survey.is_folder(folder) or not os.path.lexists(folder) for folder in above)


def _make_parents(old: Path, new: Path, path: str) -> None:
    for parent in paths.parents(path):
        (new / parent).mkdir(stat.S_IMODE((old / parent).stat().st_mode), exist_ok=True)


def _is_kept(old: Path, new: Path | None, path: str) -> bool:
    if new is None or not _fits_parents(new, path):
        return False
    try:
        before, after = (old / path).lstat(), (new / path).lstat()
    except FileNotFoundError:
        return False
    if os.path.samestat(before, after):
        return True
    comparable = stat.S_ISREG(before.st_mode) and stat.S_ISREG(after.st_mode)
    return comparable and survey.sha256(old / path) == survey.sha256(new / path)
