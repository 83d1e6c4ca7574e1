"""Where a registry's mirror and index live, and starting over when they are damaged."""

import errno
import functools
import gc
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar

from skillsync.git.source import Source
from skillsync.support import events, files, folders, locks, once
from skillsync.support.errors import CacheDamaged

P = ParamSpec("P")
T = TypeVar("T")
_WRONG_FILE = (errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ELOOP, errno.ENOENT, errno.ENOTDIR)


def root() -> Path:
    return folders.cache() / "registries"


def folder(source: Source) -> Path:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", source.name)[:40]
    # What came through a team server is kept apart from a mirror of the same repository.
    return root() / f"{stem}-{folders.key(source.as_reached.repository)}"


def locked(path: Path) -> AbstractContextManager[None]:
    return locks.holding(locks.path_for(path), "the same registry")


@contextmanager
def sealed(file: Path) -> Iterator[None]:
    """Surround the use of a file that can be made again, and discard it first if it has rotted.

    SQLite does not notice a flipped bit in a row, so a checksum is kept beside the file.
    """
    seal = file.with_name(f"{file.name}.crc")
    with locked(file):
        if not (_is_usable(seal) and _is_usable(file) and seal.read_bytes() == _checksum(file)):
            for path in file.parent.glob(f"{file.name}*"):
                files.remove(path)
        written = _written(file)
        yield
        if _written(file) != written:
            seal.write_bytes(_checksum(file))


def _is_usable(file: Path) -> bool:
    return file.is_file() and os.access(file, os.R_OK | os.W_OK)


def _written(file: Path) -> tuple[int, bytes] | None:
    """Return something that changes with each write. SQLite counts its commits in its header."""
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        return file.stat().st_size, stream.read(100)


def _checksum(file: Path) -> bytes:
    return b"%08x" % zlib.crc32(file.read_bytes())


def self_mending(operation: Callable[P, T]) -> Callable[P, T]:
    """Run `operation` again without any cache that proves damaged, once for each."""

    @functools.wraps(operation)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        dropped: set[Path] = set()
        while True:
            try:
                with _blaming_the_cache():
                    return operation(*args, **kwargs)
            except CacheDamaged as error:
                path = Path(error.folder)
                if path in dropped or root() not in (path, path.parent):
                    raise
                events.warn(f"{error.message}; rebuilding it")
                dropped.add(path)
                once.forget()
                with locked(path):
                    files.remove(path)
            # While a damaged pack is open, libgit2 takes a new one of the same name for it.
            gc.collect()

    return run


@contextmanager
def _blaming_the_cache() -> Iterator[None]:
    """Turn a file in the cache that is of the wrong kind, or unreadable, into CacheDamaged."""
    try:
        yield
    except OSError as error:
        names = (error.filename, error.filename2)
        places = [Path(os.fsdecode(name)) for name in names if isinstance(name, str | os.PathLike)]
        inside = [place for place in places if place.is_relative_to(root())]
        if error.errno not in _WRONG_FILE or not inside:
            raise
        is_sound = os.path.isdir(root()) and os.access(root(), os.R_OK | os.W_OK | os.X_OK)
        first = inside[0].relative_to(root()).parts[:1]
        damaged = root().joinpath(*first) if is_sound else root()
        raise CacheDamaged(str(damaged), f"{inside[0].name}: {error.strerror}") from error
