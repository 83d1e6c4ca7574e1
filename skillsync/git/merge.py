"""Matching the lines of two texts, and merging packages in three ways, line by line."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.git import process
from skillsync.skill import paths
from skillsync.skill.package import File, Package

OURS = "your edit"


class Merged(NamedTuple):
    files: Package
    conflicts: dict[str, str]
    """What went wrong, by path. A text file holds conflict markers; any other is left as ours."""


def packages(base: Package, ours: Package, theirs: Package, their_label: str) -> Merged:
    merged = Merged({}, {})
    for path in sorted({*base, *ours, *theirs}):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if old == other or mine == other:
            result = mine
        elif old == mine:
            result = other
        else:
            result, conflict = _file(old, mine, other, their_label)
            if conflict:
                merged.conflicts[path] = conflict
        if result is not None:
            merged.files[path] = result
    for path in list(merged.files):
        for above in (folder for folder in paths.parents(path) if folder in merged.files):
            del merged.files[path if above in ours else above]
            merged.conflicts[above] = (
                f"a file on one side and a folder on the other; {OURS} is kept"
            )
    return merged


def holds(base: Package, ours: Package, theirs: Package) -> bool:
    """Return whether `theirs` has all that `ours` changed, so that merging would add nothing."""
    for path, mine in ours.items():
        if mine not in (base.get(path), theirs.get(path)):  # this spares running git for most
            known = (side[path].data.splitlines() for side in (base, theirs) if path in side)
            if set(mine.data.splitlines()).difference(*known):
                return False
    merged = packages(base, ours, theirs, "theirs")
    return not merged.conflicts and merged.files == theirs


def kept_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Return the index in `old` of each line of `new` that was there already, by its own index."""
    import pygit2  # difflib can take half a minute over a long file

    texts = ("".join(f"{line}\n" for line in side).encode(errors="replace") for side in (old, new))
    as_text = pygit2.enums.DiffOption.FORCE_TEXT
    patch = pygit2.Patch.create_from(next(texts), next(texts), flag=as_text, context_lines=0)
    changed = [line for hunk in patch.hunks for line in hunk.lines]
    removed = {line.old_lineno - 1 for line in changed}
    added = {line.new_lineno - 1 for line in changed}
    now = (at for at in range(len(new)) if at not in added)
    return dict(zip(now, (at for at in range(len(old)) if at not in removed), strict=True))


def has_markers(data: bytes) -> bool:
    return f"\n<<<<<<< {OURS}".encode() in b"\n" + data


def _file(
    old: File | None, mine: File | None, other: File | None, label: str
) -> tuple[File | None, str | None]:
    if mine is None or other is None:
        did = "you deleted it and" if mine is None else "you changed it and"
        return mine, f"{did} {label} {'changed' if other else 'deleted'} it; {OURS} is kept"
    executable = other.executable if old and old.executable == mine.executable else mine.executable
    before = old.data if old else b""
    if before == other.data or mine.data == other.data:
        return File(mine.data, executable), None
    if before == mine.data:
        return File(other.data, executable), None
    if any(b"\0" in data[:8000] for data in (before, mine.data, other.data)):
        return mine, f"both changed this binary file; {OURS} is kept"
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in (("ours", mine.data), ("base", before), ("theirs", other.data)):
            Path(scratch, name).write_bytes(data)
        process.run(
            *("merge-file", "-L", OURS, "-L", "base", "-L", label, "ours", "base", "theirs"),
            cwd=Path(scratch),
            accept=tuple(range(128)),  # the number of conflicts
        )
        data = Path(scratch, "ours").read_bytes()
    return File(data, executable), "both changed the same lines" if has_markers(data) else None
