"""Writing files so that a crash leaves the old content or the new."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from skillsync.support import folders

_DELETERS = 8


def replace(path: Path, content: bytes, *, durable: bool = True, private: bool = False) -> None:
    """Replace `path` in one step. Callers hold a lock that covers it.

    It keeps its mode, unless it is `private`, which only the user may ever read.
    """
    with suppress(FileNotFoundError):
        if not (private or path.is_symlink()) and path.read_bytes() == content:
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next write clears what a killed one left.
    draft = path.with_name(f".{path.name}.skillsync-draft")
    draft.unlink(missing_ok=True)
    try:
        create(draft, content, 0o600 if private else 0o666, durable=durable)
        if not private:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        flush(path.parent)


def create(path: str | Path, content: bytes, mode: int, *, durable: bool = False) -> None:
    """Write a file that must not exist yet."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, mode)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            os.fsync(descriptor)
            _flush_drive(descriptor, path)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)


def flush(path: str | Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    flush_all([path])


def flush_all(paths: Sequence[str | Path]) -> None:
    """Put files and folders of one file system on the disk, waiting only once for the drive."""
    if os.name == "nt":
        return
    for number, path in enumerate(paths, 1):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if number == len(paths):
                _flush_drive(descriptor, path)
        finally:
            os.close(descriptor)


def tree(root: Path) -> Iterator[Path]:
    """Yield a folder, and the files and folders in it. Links are left out."""
    yield root
    for entry in list(os.scandir(root)):
        if entry.is_dir(follow_symlinks=False):
            yield from tree(root / entry.name)
        elif entry.is_file(follow_symlinks=False):
            yield root / entry.name


def is_same(one: str | Path, other: str | Path) -> bool:
    """Return whether two paths exist and are one entry, as two spellings are on a Mac's disk."""
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except OSError:
        return False


def remove(path: str | Path) -> None:
    """Delete a file, link or folder, read-only parts too. Links are not followed."""
    try:
        mode = os.lstat(path).st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISDIR(mode):
        os.unlink(path)
        return
    if mode & 0o700 != 0o700:
        os.chmod(path, 0o700)
    for name in os.listdir(path):
        remove(os.path.join(path, name))
    os.rmdir(path)


def remove_all(paths: Sequence[str]) -> None:
    """Delete several folders, side by side if they are many. Each file can wait for the disk."""
    if len(paths) <= _DELETERS:
        for path in paths:
            remove(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_DELETERS) as threads:
        list(threads.map(remove, paths))


def _flush_drive(descriptor: int, path: str | Path) -> None:
    """Have the drive store all that `fsync` has handed it, which on macOS takes a call of its own.

    That call takes tens of milliseconds, so the cache, which can be rebuilt, goes without.
    """
    if os.name == "nt":
        return
    import fcntl

    request = getattr(fcntl, "F_FULLFSYNC", None)
    if request is None or Path(path).is_relative_to(folders.cache()):
        return
    try:
        fcntl.fcntl(descriptor, request)
    except OSError as error:
        # Network shares and some external drives lack it, and say so in various ways.
        if error.errno in (errno.EIO, errno.ENOSPC):
            raise
