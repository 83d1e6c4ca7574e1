"""A folder of links that stands in for one of the user's, with some entries left out or changed."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from skillsync.support import files

Changes = Mapping[str, Callable[[Path], bytes | None] | None]
"""Entries by relative path. None leaves one out.

A function gives the content of a file's private copy, or None if a link will do.
"""


def make(real: Path, at: Path, changes: Changes) -> str:
    """Make a stand-in for `real` at `at`, and return its path. Nothing in `real` is written."""
    at.mkdir(0o700)
    for name in _entries(real):
        if name in changes:
            if rewrite := changes[name]:
                copy_or_link(real / name, at / name, rewrite(real / name))
        elif (inner := inside(name, changes)) and os.path.isdir(real / name):
            make(real / name, at / name, inner)
        else:
            (at / name).symlink_to(real / name)
    return str(at)


def below(folder: str, changes: Changes) -> Changes:
    """Return a folder's changes as its parent would list them."""
    return {f"{folder}/{path}": change for path, change in changes.items()}


def copy_or_link(real: Path, at: Path, content: bytes | None) -> None:
    """Write a file that only the user can read, or link to the real one if there is no content."""
    if content is None:
        at.symlink_to(real)
    else:
        files.create(at, content, 0o600)


def inside(folder: str, changes: Changes) -> Changes:
    """Return the changes within a folder, as it would list them."""
    start = f"{folder}/"
    return {path[len(start) :]: one for path, one in changes.items() if path.startswith(start)}


def _entries(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # the agent would find none
        return []
