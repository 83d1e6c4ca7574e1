"""Diffs as rows with line numbers."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from starlette.responses import Response

from skillsync.server.web import markdown, safety
from skillsync.skill import diff
from skillsync.skill.diff import FileDiff

_MAX_ROWS = 5000
_MAX_CHARACTERS = 1 << 20
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_MODE = re.compile(r"[a-z ]+ mode \d+")
_REMARKS = {
    "new file mode 100755": "This file is executable.",
    "new mode 100755": "This file becomes executable.",
    "new mode 100644": "This file is no longer executable.",
}
_SHORT_LINE = 60
_WORDS = re.compile(r"\w+|\W")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Row(NamedTuple):
    kind: str
    text: str
    old: int | None = None
    new: int | None = None

    @property
    def shown(self) -> str | None:
        """The text, with Git's remarks in plain words. None is for one that tells nothing."""
        if self.kind != "remark":
            return self.text
        if hunk := _HUNK.match(self.text):
            return "\u22ef" if int(hunk[1]) > 1 else None
        return _REMARKS.get(self.text, None if _MODE.fullmatch(self.text) else self.text)


class Cut(NamedTuple):
    """A line in three parts, of which only the middle one differs from its other version."""

    start: str
    changed: str
    end: str


class Side(NamedTuple):
    label: str
    url: str | None
    is_picture: bool


Locate = Callable[[str, bool], str | None]
"""Gives the address of a file's bytes: those before the change if asked, and else those after."""


class Patch(NamedTuple):
    path: str
    change: str
    rows: list[Row] | None
    """None when the page has no room for them."""
    sides: Sequence[Side] = ()
    """For a file that is not text: what it was, and what it becomes."""

    @property
    def reworded(self) -> dict[int, Cut]:
        return _reworded(self.rows or [])


def lay_out(changes: list[FileDiff], locate: Locate = lambda path, before: None) -> list[Patch]:
    patches, rows, characters = [], _MAX_ROWS, _MAX_CHARACTERS
    for path, change, patch in changes:
        head, is_binary, _ = patch.partition(f"\n{diff.BINARY}")
        if is_binary:
            patches.append(Patch(path, change, _rows(f"{head}\n"), _sides(path, change, locate)))
            continue
        fits = patch.count("\n") <= rows and len(patch) <= characters
        if fits:
            rows, characters = rows - patch.count("\n"), characters - len(patch)
        patches.append(Patch(path, change, _rows(patch) if fits else None))
    return patches


def download(changes: list[FileDiff], name: str) -> Response:
    text = "".join(change.patch for change in changes)
    return safety.attachment(text.encode(errors="replace"), f"{name}.patch")


def _reworded(rows: list[Row]) -> dict[int, Cut]:
    """Return the cut of each long line that was reworded, by its row.

    A mended typo would otherwise be hard to find in a paragraph.
    """
    runs = [list(run) for _, run in groupby(range(len(rows)), key=lambda at: rows[at].kind)]
    pairs = [
        pair
        for olds, news in pairwise(runs)
        if (rows[olds[0]].kind, rows[news[0]].kind, len(olds)) == ("removed", "added", len(news))
        for pair in zip(olds, news, strict=True)
    ]
    cuts = {}
    for old, new in pairs:
        if len(rows[new].text) > _SHORT_LINE:
            cuts[old] = _cut(rows[old].text, rows[new].text)
            cuts[new] = _cut(rows[new].text, rows[old].text)
    return {at: cut for at, cut in cuts.items() if cut.start or cut.end}


def _cut(line: str, other: str) -> Cut:
    words, others = _WORDS.findall(line), _WORDS.findall(other)
    start = _shared(words, others)
    end = len(words) - _shared(words[start:][::-1], others[start:][::-1])
    return Cut("".join(words[:start]), "".join(words[start:end]), "".join(words[end:]))


def _shared(first: list[str], second: list[str]) -> int:
    """Count the words with which two lists begin alike."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))


def _sides(path: str, change: str, locate: Locate) -> list[Side]:
    is_picture = bool(markdown.picture_type(path))
    sides = [] if change == "added" else [Side("Before", locate(path, True), is_picture)]
    return (
        sides if change == "removed" else [*sides, Side("After", locate(path, False), is_picture)]
    )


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
