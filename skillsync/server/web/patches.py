"""Diffs as rows with line numbers."""

import re
from typing import NamedTuple

from starlette.responses import Response

from skillsync.server.web import safety
from skillsync.skill.diff import FileDiff

_MAX_ROWS = 5000
_MAX_CHARACTERS = 1 << 20
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Row(NamedTuple):
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


class Patch(NamedTuple):
    path: str
    change: str
    rows: list[Row] | None
    """None when the page has no room for them."""


def lay_out(changes: list[FileDiff]) -> list[Patch]:
    patches, rows, characters = [], _MAX_ROWS, _MAX_CHARACTERS
    for path, change, patch in changes:
        fits = patch.count("\n") <= rows and len(patch) <= characters
        if fits:
            rows, characters = rows - patch.count("\n"), characters - len(patch)
        patches.append(Patch(path, change, _rows(patch) if fits else None))
    return patches


def download(changes: list[FileDiff], name: str) -> Response:
    text = "".join(change.patch for change in changes)
    return safety.attachment(text.encode(errors="replace"), f"{name}.patch")


def _rows(patch: str) -> list[Row]:
    rows, old, new, begun = [], 0, 0, False
    for line in patch.split("\n")[1:-1]:
        if hunk := _HUNK.match(line):
            old, new, begun = int(hunk[1]), int(hunk[2]), True
            rows.append(Row("remark", line))
        elif begun and (kind := _KINDS.get(line[:1])):
            was, stays = kind != "added", kind != "removed"
            rows.append(Row(kind, line[1:], old if was else None, new if stays else None))
            old, new = old + was, new + stays
        elif not line.startswith(("--- ", "+++ ")):
            rows.append(Row("remark", line))
    return rows
