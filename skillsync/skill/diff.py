"""Differences between two packages."""

import difflib
from typing import NamedTuple

from skillsync.skill import package
from skillsync.skill.package import File, Package

BINARY = "Binary files "
"""Begins the line that stands in a patch for the content of a file that is not text."""
# difflib is quadratic at worst.
_MOST_LINES = 20_000


class FileDiff(NamedTuple):
    path: str
    change: str
    patch: str


def compare(old: Package, new: Package) -> list[FileDiff]:
    return [
        FileDiff(path, change, _patch(path, old.get(path), new.get(path)))
        for path, change in package.changes(old, new).items()
    ]


def _patch(path: str, old: File | None, new: File | None) -> str:
    before, after = f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
    patch = f"diff --git a/{path} b/{path}\n"
    if old is None or new is None:
        patch += f"{'new' if new else 'deleted'} file mode {_mode(old or new)}\n"
    elif old.executable != new.executable:
        patch += f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    sides = [file.data if file else b"" for file in (old, new)]
    if sides[0] == sides[1]:
        return patch
    if any(b"\0" in side[:8000] for side in sides):
        return f"{patch}{BINARY}{before} and {after} differ\n"
    if any(side.count(b"\n") > _MOST_LINES for side in sides):
        return f"{patch}Files {before} and {after} differ (over {_MOST_LINES:,} lines)\n"
    for line in difflib.unified_diff(_lines(sides[0]), _lines(sides[1]), before, after):
        patch += line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
    return patch


def _lines(data: bytes) -> list[str]:
    *whole, last = data.decode(errors="backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _mode(file: File | None) -> str:
    return "100755" if file and file.executable else "100644"
