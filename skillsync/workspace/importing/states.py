"""The states that a skill has been in, and how two successions of them relate."""

import hashlib
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from skillsync.git.commits import Authorship
from skillsync.registry.forks import record
from skillsync.skill import lfs_pointers, paths
from skillsync.skill.package import File, Package
from skillsync.support import text

_NAME = re.compile(rb"^name *:.*\n", re.MULTILINE)


class State(NamedTuple):
    """One version of a skill's folder."""

    files: Package
    keys: frozenset[str]
    """Its content's key, and its key under the ignore rules of its own time, if that differs."""
    author: Authorship | None = None
    """None if no commit says who wrote it."""
    message: str = ""
    commit: str | None = None
    problem: str | None = None
    """Why it cannot be imported."""

    def is_like(self, other: "State") -> bool:
        return not self.keys.isdisjoint(other.keys)


def plain(files: Package) -> Package:
    """Return the files without what does not make two copies different skills.

    That is line endings, byte-order marks, the skill's name, and the record of a fork.
    """
    found = {}
    for path, file in files.items():
        data = text.without_mark(file.data) if text.marked_encoding(file.data) else file.data
        if b"\0" in data:
            data = file.data
        else:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\n") + b"\n"
        if path == paths.SKILL_FILE:
            data = _NAME.sub(b"", data, count=1)
        found[paths.composed(path)] = File(data, file.executable)
    found.pop(record.FILE, None)
    return found


def keys(*forms: Package) -> frozenset[str]:
    """Return a key for each package, which is the same for those that are alike."""
    listings = (lfs_pointers.real_listing(plain(files)) for files in forms)
    return frozenset(hashlib.sha256(repr(sorted(x.items())).encode()).hexdigest() for x in listings)


def position(older: Sequence[State], newer: Sequence[State]) -> int | None:
    """Return where the history `newer` had got as far as all of `older`, if it ever did.

    The states that both have must come in the same order. So a history that ends by undoing a
    change is not behind one that went on from that change.
    """
    known = frozenset().union(*(state.keys for state in newer))
    if known.isdisjoint(older[-1].keys):
        return None
    at = 0
    for shared, _ in groupby(state.keys & known for state in older if state.keys & known):
        while at < len(newer) and shared.isdisjoint(newer[at].keys):
            at += 1
        if at == len(newer):
            return None
    return at


def with_origins(own: Sequence[State], others: Sequence[Sequence[State]]) -> list[State]:
    """Return a history that begins with that of the copy from which it was first copied."""
    history, unused = list(own), list(others)
    while True:
        for other in unused:
            at = next((n for n, state in enumerate(other) if state.is_like(history[0])), None)
            if at is not None and (age(other[at].author), -at) < (age(history[0].author), 0):
                history[:1] = other[: at + 1]
                unused.remove(other)
                break
        else:
            return history


def age(author: Authorship | None) -> float:
    """Return a value that sorts changes by date. One with no date is the newest."""
    return author.time if author else float("inf")
