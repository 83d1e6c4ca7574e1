"""An agent that reads skills without pause while the daemon replaces them."""

import os
import threading
from functools import partial
from pathlib import Path

from benchmarks.daemons.publisher import STAMP, paths_of


class Reader:
    """A thread that reads `copies`, which maps each folder to whether it must always exist."""

    def __init__(self, copies: dict[Path, bool]) -> None:
        self.reads = 0
        self.swapped_out = 0
        self.faults: list[str] = []
        self._copies = copies
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> "Reader":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._done.wait(0.01):
            for copy, required in self._copies.items():
                try:
                    self._read(copy, required)
                except (OSError, ValueError) as error:
                    self.faults.append(f"{copy} cannot be read: {error}")

    def _read(self, copy: Path, required: bool) -> None:
        """Read a copy through one descriptor, since two paths may lead into two revisions.

        A folder that has been swapped out is then emptied, so its reader may find files gone.
        It may never find two revisions, and a folder that is still in place must be whole.
        """
        try:
            folder = os.open(copy, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            if required:
                self.faults.append(f"{copy} is missing")
            return
        try:
            first = _revision(folder, "SKILL.md")
            seen = {first, *(_revision(folder, path) for path in paths_of(first or 0)[1:])}
            in_place = _is_at(folder, copy)
        finally:
            os.close(folder)
        self.reads += 1
        self.swapped_out += not in_place
        if len(seen - {None}) > 1:
            self.faults.append(f"{copy} mixes revisions {seen - {None}}")
        elif None in seen and in_place:
            self.faults.append(f"{copy} lacks a file")


def _revision(folder: int, path: str) -> int | None:
    try:
        with open(path, "rb", opener=partial(os.open, dir_fd=folder)) as file:
            return int(file.read().partition(STAMP)[2].partition(b"\n")[0])
    except FileNotFoundError:
        return None


def _is_at(folder: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(folder), path.stat())
    except FileNotFoundError:
        return False
