"""Ignore files, read as Git reads them.

pathspec answers for a whole path at once, and so drops files that `!*/` or `out/**` with
`!out/keep` lets through. A walk from the top needs only each entry's own match.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from skillsync.skill import limits
from skillsync.support import text
from skillsync.support.errors import BadSkill

_ESCAPE = re.compile(r"\\(.)")
_WILDCARD = re.compile(rb"[*?]|\[.*", re.DOTALL)


class Rule(NamedTuple):
    parts: list[bytes]
    """Git matches bytes, so `?` does not stand for an accented letter."""
    ignores: bool
    folders_only: bool


class IgnoreBudget:
    """Counts the work that one skill's ignore rules cause, and refuses too much of it."""

    def __init__(self) -> None:
        self._rules = 0
        self._comparisons = 0

    def add_rules(self, count: int) -> None:
        self._rules += count
        if self._rules > limits.IGNORE_RULES:
            raise BadSkill(
                f"its ignore files are over the limit of {limits.IGNORE_RULES:,} lines",
                "Shorten them.",
            )

    def compare(self) -> None:
        self._comparisons += 1
        if self._comparisons > limits.IGNORE_COMPARISONS:
            raise BadSkill(
                f"its ignore rules are over the limit of {limits.IGNORE_COMPARISONS:,} "
                "comparisons with its files",
                "Use fewer rules that differ only in their wildcards.",
            )


class Rules:
    """The rules of one folder, indexed so that a path is compared with few of them.

    Each rule is filed under the rarest piece of plain text that it holds, since a path without
    that text cannot match it.
    """

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules = [_rule(line) for line in lines if line.strip() and line[0] != "#"]
        pieces = [_plain_pieces(rule) for rule in self._rules]
        uses = Counter(piece for own in pieces for piece in own)
        self._by_piece: dict[bytes, list[int]] = {}
        for position, own in enumerate(pieces):
            rarest = min(own, key=lambda piece: (uses[piece], -len(piece)), default=b"")
            self._by_piece.setdefault(rarest, []).append(position)
        self._lengths = {len(piece) for piece in self._by_piece}

    def matching(self, path: str, is_folder: bool, budget: IgnoreBudget) -> Iterator[Rule]:
        """Yield the rules that match `path` itself, starting with the one that decides."""
        encoded = os.fsencode(path)
        pieces = {
            encoded[start : start + length]
            for length in self._lengths
            for start in range(len(encoded) - length + 1)
        }
        positions = [at for piece in pieces for at in self._by_piece.get(piece, ())]
        names = encoded.split(b"/")
        for position in sorted(positions, reverse=True):
            budget.compare()
            rule = self._rules[position]
            if (is_folder or not rule.folders_only) and _matches(rule.parts, names):
                yield rule


def read_lines(file: Path, shown: str, most_bytes: int = limits.IGNORE_BYTES) -> list[str]:
    """Return the lines of an ignore file, or none if there is no such file."""
    if not file.is_file():
        return []
    with file.open("rb") as stream:
        return split_lines(stream.read(most_bytes + 1), shown, most_bytes)


def split_lines(data: bytes, shown: str, most_bytes: int = limits.IGNORE_BYTES) -> list[str]:
    if len(data) > most_bytes:
        raise BadSkill(f"{shown} is over the limit of {most_bytes >> 10:,} KiB", "Shorten it.")
    return text.unix_lines(os.fsdecode(text.without_mark(data))).split("\n")


def _plain_pieces(rule: Rule) -> list[bytes]:
    return [piece for part in rule.parts for piece in _WILDCARD.split(part) if piece]


def _rule(line: str) -> Rule:
    pattern = line.rstrip(" ")
    if pattern.endswith("\\") and pattern != line:
        pattern += " "
    ignores, folders_only = not pattern.startswith("!"), pattern.endswith("/")
    pattern = pattern.removeprefix("!").removesuffix("/").replace("[^", "[!")
    pattern = _ESCAPE.sub(lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], pattern)
    parts = os.fsencode(pattern).removeprefix(b"/").split(b"/")
    if parts[-1] == b"**":  # what is inside a folder, never the folder itself
        parts.append(b"*")
    return Rule(parts if "/" in pattern else [b"**", *parts], ignores, folders_only)


def _matches(parts: list[bytes], names: list[bytes]) -> bool:
    ends = {0}
    for part in parts:
        if part == b"**":
            ends = set(range(min(ends), len(names) + 1))
        else:
            ends = {n + 1 for n in ends if n < len(names) and fnmatchcase(names[n], part)}
        if not ends:
            return False
    return len(names) in ends
