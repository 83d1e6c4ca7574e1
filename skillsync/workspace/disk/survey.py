"""Comparing a folder with what was written there. Every byte is read; nothing is changed."""

import hashlib
import os
import stat
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from skillsync.skill import paths
from skillsync.skill.package import Listing
from skillsync.support.files import is_same

_CHUNK = 1 << 20


@dataclass
class Survey:
    edited: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    wrong_mode: list[str] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)
    """Files and whole folders that we did not write."""
    by_products: list[str] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        return sorted({*self.edited, *self.missing, *self.wrong_mode})

    @property
    def is_intact(self) -> bool:
        """Whether every file has the content that was written, whatever its mode."""
        return not (self.edited or self.missing)


def take(root: str | Path, files: Listing, *, writable: bool | None = None) -> Survey:
    """Survey a folder. `writable` is what the files should be; None ignores their write bits."""
    result, unseen = Survey(), set(files)
    folders = set(paths.folders_of(files))
    pending = [("", os.fspath(root))]
    while pending:
        folder, location = pending.pop()
        try:
            if os.stat(location).st_mode & 0o700 != 0o700:
                result.wrong_mode.append(folder or ".")
            with os.scandir(location) as scan:
                entries = list(scan)
        except (FileNotFoundError, PermissionError):
            continue  # its files count as missing
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if not (entry.name.isascii() or path in files or path in folders):
                composed = _composed(path, entry)
                path = composed if composed in files or composed in folders else path
            if path in files:
                unseen.discard(path)
                _compare(entry, path, files, writable, result)
            elif path in folders and entry.is_dir(follow_symlinks=False):
                pending.append((path, entry.path))
            elif paths.is_by_product(entry.name):
                result.by_products.append(path)
            elif path != paths.MARKER:
                result.foreign.append(path)
    result.missing += sorted(unseen)
    result.foreign.sort()
    return result


def listed(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:  # it is still to be made, or a running skill has just removed it
        return []


def is_folder(path: Path) -> bool:
    """Return whether a path is a folder, and not a link to one."""
    return not path.is_symlink() and path.is_dir()


def is_blank(path: Path) -> bool:
    """Return whether a file holds nothing or only zeros, as a power cut can leave a new one."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            if chunk.strip(b"\0"):
                return False
    return True


def content_of(path: Path) -> str | None:
    """Return a link's target or a file's hash, or None for anything else or a file that is gone."""
    try:
        if path.is_symlink():
            return os.readlink(path)
        return sha256(path) if path.is_file() else None
    except FileNotFoundError:
        return None


def sha256(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _composed(path: str, entry: os.DirEntry[str]) -> str:
    """Return a path with its name composed, if the disk takes the two forms for one."""
    composed = unicodedata.normalize("NFC", entry.name)
    if is_same(entry.path, os.path.join(os.path.dirname(entry.path), composed)):
        return paths.join(paths.parent(path), composed)
    return path


def _compare(
    entry: os.DirEntry[str], path: str, files: Listing, writable: bool | None, result: Survey
) -> None:
    expected = files[path]
    try:
        found = entry.stat(follow_symlinks=False)
        same = stat.S_ISREG(found.st_mode) and found.st_size == expected.size
        if same:
            # Most of a skill's files are far smaller than the buffer that `file_digest` makes.
            with open(entry.path, "rb", buffering=0) as file:
                same = hashlib.sha256(file.read(found.st_size + 1)).hexdigest() == expected.sha256
    except FileNotFoundError:
        result.missing.append(path)
        return
    except PermissionError:
        same = False
    if not same:
        result.edited.append(path)
    elif os.name != "nt" and (
        bool(found.st_mode & stat.S_IXUSR) != expected.executable
        or (writable is not None and bool(found.st_mode & 0o222) != writable)
    ):
        result.wrong_mode.append(path)
