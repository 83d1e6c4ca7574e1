"""Writing files so that a crash leaves the old content or the new."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def replace(path: Path, content: bytes) -> None:
    """Durably replace `path`, keeping its mode. Callers hold a lock that covers it."""
    with suppress(FileNotFoundError):
        if not path.is_symlink() and path.read_bytes() == content:
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next write clears what a killed one left.
    draft = path.with_name(f".{path.name}.skillsync-draft")
    draft.unlink(missing_ok=True)
    try:
        create(draft, content, 0o666, durable=True)
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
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
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)


def flush(path: str | Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    if os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
