"""Noticing changes in a folder's own entries with `stat`, where a watch would be recursive."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skillsync.registry import config
from skillsync.support import clock
from skillsync.workspace.state.location import LOCK, MANIFEST

_INTERVAL_SECONDS = 0.5
# Any other file that matters is replaced by a rename, which shows in its folder's time.
_EDITED_IN_PLACE = (MANIFEST, LOCK, config.FILE)


class Scanner:
    """One thread for all the folders. Each costs a few `stat` calls, however busy its tree is."""

    def __init__(self) -> None:
        self._listings: dict[Path, tuple[_Listing, Callable[[str], None]]] = {}
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def add(self, folder: Path, on_change: Callable[[str], None]) -> None:
        self._listings[folder] = _Listing(folder), on_change

    def remove(self, folder: Path) -> None:
        del self._listings[folder]

    def stop(self) -> None:
        self._stopped.set()

    def scan(self) -> None:
        for listing, on_change in list(self._listings.values()):
            for path in listing.refresh():
                on_change(path)

    def _run(self) -> None:
        while not self._stopped.wait(_INTERVAL_SECONDS):
            self.scan()


class _Listing:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._listed: tuple[int, int] | None = None
        self._inodes: dict[str, int] = {}
        self._marks: dict[str, object] = {}
        self.refresh()

    def refresh(self) -> list[str]:
        """Return the paths that have changed since the last call, the folder's own among them."""
        inodes, marks = self._inodes, self._marks
        try:
            self._list()
        except OSError:
            self._listed, self._inodes = None, {}
        self._marks = {}
        for path in (f"{self._folder}/{name}" for name in _EDITED_IN_PLACE):
            if path in self._inodes:
                with suppress(OSError):
                    found = os.stat(path)
                    self._marks[path] = found.st_ino, found.st_size, found.st_ctime_ns
        changed = {path for path, _ in marks.items() ^ self._marks.items()}
        if inodes is not self._inodes:
            changed |= {path for path, _ in inodes.items() ^ self._inodes.items()}
        return sorted(changed)

    def _list(self) -> None:
        found = os.stat(self._folder)
        stamp = found.st_ino, found.st_ctime_ns
        if stamp == self._listed:
            return
        # Another change within the same tick of the file system's clock would keep this time.
        is_settled = abs(time.time() - found.st_ctime) > clock.COARSEST_FILE_TICK_SECONDS
        with os.scandir(self._folder) as entries:
            inodes = {entry.path: entry.inode() for entry in entries}
        self._inodes = {self._folder: found.st_ino} | inodes
        self._listed = stamp if is_settled else None
