"""Deleting the caches of registries that nothing uses any more."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.support import files, locks


class CacheEntry(NamedTuple):
    path: Path
    size: int
    removed: bool


def clean(in_use: Iterable[Source], *, dry_run: bool = False) -> list[CacheEntry]:
    spared, entries = {cache.folder(source) for source in in_use}, []
    for path in sorted(cache.root().glob("*")):
        size, removed = _size(path), path not in spared
        if removed and not dry_run:
            try:
                with locks.holding(locks.path_for(path), str(path), wait=False):
                    files.remove(path)
            except locks.Busy:
                removed = False
        entries.append(CacheEntry(path, size, removed))
    return entries


def _size(path: Path) -> int:
    total = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):
            total += file.lstat().st_size
    return total
