"""Inflating a commit's larger files on another core, since pygit2 keeps to one."""

import os
import subprocess
import tempfile
import weakref
from pathlib import Path

from skillsync.git import process

_SMALLEST = 8 << 10
_LONGEST_LISTING = 1 << 20
_MOST_BYTES = 64 << 20


class ReadAhead:
    """Only ever a shortcut: a blob that is not ready yet is read the usual way.

    Git works from the last file backwards, so it and the reader meet in the middle.
    """

    def __init__(self, git_dir: Path, commit: str) -> None:
        self._spans: dict[str, tuple[int, int]] = {}
        end = 0
        with process.start("ls-tree", "-r", "-t", "-l", commit, git_dir=git_dir) as lister:
            assert lister.stdout is not None
            listed = lister.stdout.read(_LONGEST_LISTING).decode(errors="replace")
            lister.kill()
        for line in reversed(listed.split("\n")[:-1]):
            _, kind, blob, size = line.partition("\t")[0].split()
            wanted = kind == "blob" and size.isdigit() and blob not in self._spans
            if wanted and _SMALLEST <= int(size) <= _MOST_BYTES - end:
                start = end + len(f"{blob} blob {size}\n")
                self._spans[blob], end = (start, int(size)), start + int(size) + 1
        with tempfile.TemporaryFile() as ids, tempfile.TemporaryFile() as output:
            ids.write("".join(f"{blob}\n" for blob in self._spans).encode())
            ids.seek(0)
            child = process.start("cat-file", "--batch", git_dir=git_dir, files=(ids, output))
            self._output = os.dup(output.fileno())
        weakref.finalize(self, _finish, child, self._output)

    def get(self, blob: str) -> bytes | None:
        """Return a blob if it is ready. The caller must verify its hash."""
        start, size = self._spans.get(blob, (0, -1))
        if size < 0 or os.fstat(self._output).st_size < start + size:
            return None
        return os.pread(self._output, size, start)


def _finish(child: "subprocess.Popen[bytes]", output: int) -> None:
    child.kill()
    child.communicate()
    os.close(output)
