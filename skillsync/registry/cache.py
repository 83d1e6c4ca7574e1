"""Where a registry's mirror and index live, and starting over when they are damaged."""

import functools
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ParamSpec, TypeVar

from skillsync.git.source import Source
from skillsync.support import events, files, folders, locks
from skillsync.support.errors import CacheDamaged

P = ParamSpec("P")
T = TypeVar("T")


def root() -> Path:
    return folders.cache() / "registries"


def folder(source: Source) -> Path:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", source.name)[:40]
    return root() / f"{stem}-{folders.key(source.repository)}"


def locked(path: Path) -> AbstractContextManager[None]:
    return locks.holding(locks.path_for(path), "the same registry")


def self_mending(operation: Callable[P, T]) -> Callable[P, T]:
    """Run `operation` again without any cache that proves damaged, once for each."""

    @functools.wraps(operation)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        dropped: set[Path] = set()
        while True:
            try:
                return operation(*args, **kwargs)
            except CacheDamaged as error:
                path = Path(error.folder)
                if path in dropped or path.parent != root():
                    raise
                events.warn(f"{error.message}; rebuilding it")
                dropped.add(path)
                with locked(path):
                    files.remove(path)

    return run
