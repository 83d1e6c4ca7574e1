"""Ignore files, read as Git reads them.

pathspec answers for a whole path at once, and so drops files that `!*/` or `out/**` with
`!out/keep` lets through. A walk from the top needs only each entry's own match.
"""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

_ESCAPE = re.compile(r"\\(.)")


class Rule(NamedTuple):
    parts: list[bytes]
    """Git matches bytes, so `?` does not stand for an accented letter."""
    ignores: bool
    folders_only: bool


def parse(content: str) -> list[Rule]:
    return [_rule(line) for line in content.split("\n") if line.strip() and line[0] != "#"]


def verdict(rules: list[Rule], path: str, *, is_folder: bool) -> bool | None:
    """Whether `path`, whose folder is not ignored, is. None when no rule speaks of it."""
    names = os.fsencode(path).split(b"/")
    for rule in reversed(rules):
        if (is_folder or not rule.folders_only) and _matches(rule.parts, names):
            return rule.ignores
    return None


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
