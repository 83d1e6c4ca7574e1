"""What a publish would undo, line by line, and whose work that is."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from skillsync.git.objects import Objects
from skillsync.registry.revision import Revision
from skillsync.skill import lfs_pointers, package
from skillsync.skill.tree import Node
from skillsync.support import words
from skillsync.support.errors import BadSkill

_LARGEST_TEXT = 1 << 20
_SHOWN_LINES = 3

Line = tuple[str, bytes | str]
"""A file's path with one of its lines, or with a fact about the file such as its mode."""


def difference(objects: Objects, old: str | None, new: str | None) -> tuple[set[Line], set[Line]]:
    """Return the lines that only the tree `old` has, and those that only `new` has."""
    before, after = _leaves(objects, old), _leaves(objects, new)
    removed, added = set[Line](), set[Line]()
    for path in package.changes(before, after):
        was, now = (Counter(_lines(objects, side.get(path))) for side in (before, after))
        removed.update((path, line) for line in was - now)
        added.update((path, line) for line in now - was)
    return removed, added


def undone(objects: Objects, history: list[Revision], tree: str) -> Iterator[Revision]:
    """Yield each revision of which `tree` would undo some part, if it replaced `history[0]`.

    A line that was taken out and brought back is the work of everyone who has added it.
    """
    going, coming = difference(objects, history[0].tree, tree)
    trees = [*(revision.tree for revision in history), None]
    for revision, (new, old) in zip(history, pairwise(trees), strict=True):
        removed, added = difference(objects, old, new)
        if going & added or coming & removed:
            yield revision


def builds_on(objects: Objects, history: list[Revision], tree: str) -> bool:
    """Return whether the lines of `tree` show that it was made from `history[0]`.

    They do if each file that it changes has a line which some revision was the first to bring, and
    undoes nothing of that revision or a later one. An older copy could not have both.
    """
    if not history:
        return False
    going, coming = difference(objects, history[0].tree, tree)
    trees = [*(revision.tree for revision in history), None]
    steps = [
        (_changed_paths(objects, old, new), *difference(objects, old, new))
        for new, old in pairwise(trees)
    ]
    unproven = _changed_paths(objects, history[0].tree, tree)
    for number, (touched, removed, added) in enumerate(steps):
        # A file whose lines were only moved or indented cannot show whether that is undone.
        only_moved = touched - _paths(removed | added)
        if unproven & (_paths(going & added | coming & removed) | only_moved):
            return False
        unproven -= _paths(added.difference(*(gone for _, gone, _ in steps[number + 1 :])))
    return True


def repeats(objects: Objects, revision: Revision, before: str | None, tree: str) -> bool:
    """Return whether `tree` holds the whole change that `revision` made to the tree `before`."""
    removed, added = difference(objects, before, revision.tree)
    removed_since, added_since = difference(objects, revision.tree, tree)
    return added.isdisjoint(removed_since) and removed.isdisjoint(added_since)


def describe(objects: Objects, old: str | None, new: str) -> str:
    """Say which files and lines of the tree `old` would go if `new` replaced it."""
    before, after, parts = _leaves(objects, old), _leaves(objects, new), []
    for path, change in package.changes(before, after).items():
        if change == "removed":
            parts.append(f"remove {path}")
            continue
        kept = set(_lines(objects, after[path]))
        gone = [
            repr(line.decode(errors="replace")[:80])
            for line in _lines(objects, before.get(path))
            if isinstance(line, bytes) and line not in kept
        ]
        if gone:
            parts.append(f"remove {words.some(gone, _SHOWN_LINES)} from {path}")
        else:
            parts.append(f"{'add' if change == 'added' else 'change'} {path}")
    return words.some(sorted(parts, reverse=True))


def _changed_paths(objects: Objects, old: str | None, new: str | None) -> set[str]:
    return set(package.changes(_leaves(objects, old), _leaves(objects, new)))


def _paths(lines: set[Line]) -> set[str]:
    return {path for path, _ in lines}


def _leaves(objects: Objects, tree: str | None) -> dict[str, Node]:
    try:
        return objects.leaves(tree) if tree else {}
    except BadSkill:  # it is past the limits, so it counts as one thing
        return {".": Node("special", tree or "")}


def _lines(objects: Objects, node: Node | None) -> list[bytes | str]:
    if node is None:
        return []
    facts: list[bytes | str] = ["executable"] if node.kind == "executable" else []
    if node.kind in ("file", "executable") and objects.size(node.handle) <= _LARGEST_TEXT:
        data = objects.read(node.handle)
        if data.strip() and b"\0" not in data and not lfs_pointers.parse(data):
            return [*facts, *(line.strip() for line in data.splitlines() if line.strip())]
    return [*facts, node.handle]
