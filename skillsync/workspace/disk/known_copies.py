"""The copies that were intact when last seen, kept so that `lstat` can show them to be so still.

This works as Git's index does. Any write or `chmod` moves a file's `ctime`, which no program can
set back. A second write in the same tick of the disk's clock would not move it, so a copy becomes
known only once that tick is over. Nor need a write through `mmap` move it, so a copy with a
writable file never becomes known.

It is only ever a shortcut. A copy that is not known is read, and so is any copy before it is
deleted.
"""

import hashlib
import marshal
import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from skillsync.skill import paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import Fingerprint
from skillsync.skill.pin import Pin
from skillsync.support import clock, formats
from skillsync.support.errors import Error
from skillsync.workspace.disk import survey
from skillsync.workspace.disk.survey import Survey
from skillsync.workspace.state import records
from skillsync.workspace.state.location import Workspace

_MUCH_READING = 1 << 20
_BYTES_TO_OPEN = 4096
"""Opening a file takes about as long as hashing this many bytes."""
_LONGEST_TICK_WAIT_MS = 20
_CLOCK_DRIFT_SECONDS = 1


class KnownCopies:
    """What one command knows of one workspace. Each copy is named by its path."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = records.known_copies_path(workspace)
        self._settled_before = time.time_ns() - clock.COARSEST_FILE_TICK_SECONDS * 10**9
        self._learned: dict[str, list[Any]] = {}
        self._spared_bytes = 0

    def recall(self, copy: str) -> tuple[Marker, Survey] | None:
        """Return a copy's marker and survey, if it was intact and has not changed since."""
        try:
            signature, facts = self._stored[copy]
            fields, files, folders, foreign, by_products = facts
            if signature != _signature(facts, _lstat_all(copy, files, folders)):
                return None
            pin = Pin._make([tuple(one) if type(one) is list else one for one in fields])
            listing = {path: Fingerprint(*fingerprint) for path, fingerprint in files.items()}
        except (KeyError, OSError, TypeError, ValueError):
            return None
        return Marker(pin, listing), Survey(foreign=foreign, by_products=by_products)

    def take_survey(self, copy: str, marker: Marker, *, writable: bool | None) -> Survey:
        """Survey a copy by reading it, and remember it if it is intact."""
        stats = _lstat_copy(copy, marker)
        found = survey.take(copy, marker.files, writable=writable)
        if not found.changed:
            self._learn(copy, marker, found, stats, self._settled_before)
        return found

    def add_staged(self, area: str, staged: Mapping[str, tuple[str, Marker]]) -> None:
        """Remember the copies that were just built in `area`, where nobody else writes.

        `staged` has, for each place that a copy is going to, where it is now and its marker.
        """
        stats = {copy: _lstat_copy(built, marker) for copy, (built, marker) in staged.items()}
        written = [one for of_copy in stats.values() for one in of_copy]
        is_worth_waiting = _cost_to_read(written) >= _MUCH_READING
        now = _disk_time(area, max(one.st_ctime_ns for one in written) if is_worth_waiting else 0)
        for copy, (_, marker) in staged.items():
            self._learn(copy, marker, Survey(), stats[copy], now)

    def save(self, *, is_idle: bool) -> None:
        """Store what was learned. A command with nothing to do stores only a large gain."""
        if not self._learned or (is_idle and self._spared_bytes < _MUCH_READING):
            return
        copies = {copy: entry for copy, entry in self._stored.items() if os.path.lexists(copy)}
        content = {"booted": _booted(), "copies": copies | self._learned}
        with suppress(OSError):  # the cache may be read-only or full
            self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # skills are private
            formats.write_cache(self._path, content)

    def _learn(
        self, copy: str, marker: Marker, found: Survey, stats: list[os.stat_result], now: int
    ) -> None:
        if not stats or any(one.st_ctime_ns >= now or _is_writable_file(one) for one in stats):
            return
        files = {path: list(fingerprint) for path, fingerprint in marker.files.items()}
        folders = paths.folders_of(files)
        facts = [[*marker.pin.as_json().values()], files, folders, found.foreign, found.by_products]
        self._learned[copy] = [_signature(facts, stats), facts]
        self._spared_bytes += _cost_to_read(stats)

    @cached_property
    def _stored(self) -> dict[str, Any]:
        with suppress(Error, OSError):
            table = formats.read(self._path, "")
            # After a power cut, a new file can have its size and its times, but not its content.
            if table and abs(table.need("booted", int) - _booted()) <= _CLOCK_DRIFT_SECONDS:
                return table.need("copies", dict)
        return {}


def _lstat_copy(root: str, marker: Marker) -> list[os.stat_result]:
    """Return what `lstat` says of a copy, or nothing if part of it cannot be reached."""
    try:
        return _lstat_all(root, marker.files, paths.folders_of(marker.files))
    except (OSError, ValueError):
        return []


def _lstat_all(root: str, files: Iterable[str], folders: Iterable[str]) -> list[os.stat_result]:
    inner = [os.lstat(f"{root}/{path}") for path in (paths.MARKER, *files, *folders)]
    return [os.lstat(root), *inner]


def _signature(facts: list[Any], stats: list[os.stat_result]) -> str:
    """Hash the state of a copy with its entry, which may itself have been damaged."""
    # Version 2 gives equal values equal bytes, in a quarter of the time of `repr`.
    return hashlib.sha256(marshal.dumps((facts, list(map(_identity, stats))), 2)).hexdigest()


def _is_writable_file(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and bool(found.st_mode & 0o222)


def _identity(found: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(found.st_mode):  # moving a copy into place changes its folder's ctime
        return found.st_ino, found.st_mode, found.st_uid, found.st_mtime_ns
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _cost_to_read(stats: Iterable[os.stat_result]) -> int:
    return sum(one.st_size + _BYTES_TO_OPEN for one in stats if stat.S_ISREG(one.st_mode))


def _disk_time(folder: str, after: int) -> int:
    """Return the time by a folder's own disk, waiting briefly for it to be later than `after`."""
    for _ in range(_LONGEST_TICK_WAIT_MS):
        os.utime(folder)
        if (now := os.stat(folder).st_ctime_ns) > after:
            break
        time.sleep(0.001)
    return now


def _booted() -> int:
    """Return when the machine started. Sleeping, or setting the clock, also changes the answer."""
    return round(time.time() - time.monotonic())
