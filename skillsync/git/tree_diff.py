"""One level of the difference between two raw Git trees.

`git log --raw` and libgit2 expand every level first, which a tiny tree that repeats itself turns
into billions of paths. Comparing bytes also skips the unchanged bulk of a very large folder.
"""

import re

_ENTRY = re.compile(rb"([0-7]+) ([^\0]*)\0(.{20})", re.DOTALL)
_WHOLE_ENTRIES = re.compile(rb"(?:[^\0]*+\0.{20})*+", re.DOTALL)
_ID_BYTES = 20
_WORTH_NARROWING = 256

TreeEntry = tuple[bool, str]
"""Whether it is a folder, and its id."""


def changed(old: bytes, new: bytes) -> dict[str, tuple[TreeEntry | None, TreeEntry | None]]:
    """Return the names whose entries differ, in order."""
    small = min(len(old), len(new)) < _WORTH_NARROWING
    start, old_end, new_end = (0, len(old), len(new)) if small else _narrow(old, new)
    before = set(_ENTRY.findall(old, start, old_end))
    after = set(_ENTRY.findall(new, start, new_end))
    gone, come = _by_name(before - after), _by_name(after - before)
    return {name: (gone.get(name), come.get(name)) for name in sorted({*gone, *come})}


def entries(tree: bytes) -> list[tuple[str, int, str]] | None:
    """Return each name, mode and id, or None if the bytes are not a tree."""
    found, at = [], 0
    while entry := _ENTRY.match(tree, at):
        found.append((entry[2].decode(errors="surrogateescape"), int(entry[1], 8), entry[3].hex()))
        at = entry.end()
    return found if at == len(tree) else None


def outline(tree: bytes) -> tuple[bool, list[str]]:
    """Return whether a tree holds a symlink, and the ids of its folders."""
    if b"0000 " not in tree:  # both of those modes end so, and a file's does not
        return False, []
    kinds = [(int(mode, 8) >> 12, id) for mode, _, id in _ENTRY.findall(tree)]
    return any(kind == 0o12 for kind, _ in kinds), [id.hex() for kind, id in kinds if kind == 0o04]


def _narrow(old: bytes, new: bytes) -> tuple[int, int, int]:
    """Return where the differing entries start, and where they end in each tree."""
    shortest = min(len(old), len(new))
    head = _common(old, new, shortest, from_end=False)
    start = _boundary(old, _landmark(old, head), head)
    tail = _common(old, new, shortest - start, from_end=True)
    old_end = _boundary(old, start, len(old) - tail)
    if old_end < len(old) - tail and (partial := _ENTRY.match(old, old_end)):
        old_end = partial.end()
    new_end = old_end + len(new) - len(old)
    if old_end < len(old) - tail or new_end < start or _boundary(new, start, new_end) != new_end:
        return start, len(old), len(new)
    return start, old_end, new_end


def _boundary(tree: bytes, start: int, end: int) -> int:
    """Return the last end of an entry at or before `end`."""
    found = _WHOLE_ENTRIES.match(tree, start, end)
    return found.end() if found else start


def _landmark(tree: bytes, end: int) -> int:
    """Return some end of an entry shortly before `end`, without reading the tree from its start.

    A zero byte ends a name, unless it is in an id. Then the one before it is within an id's length.
    """
    zero = tree.rfind(0, 0, max(end - _ID_BYTES, 0))
    while zero >= 0:
        earlier = tree.rfind(0, 0, zero)
        if zero - earlier > _ID_BYTES:
            return zero + 1 + _ID_BYTES
        zero = earlier
    return 0


def _common(first: bytes, second: bytes, most: int, *, from_end: bool) -> int:
    """Return the length of the common start or end, up to `most`, by bisection."""
    low, high, view = 0, most, memoryview(second)
    while low < high:
        middle = (low + high + 1) // 2
        if from_end:
            part = view[len(second) - middle : len(second) - low]
            same = first.startswith(part, len(first) - middle)
        else:
            same = first.startswith(view[low:middle], low)
        low, high = (middle, high) if same else (low, middle - 1)
    return low


def _by_name(entries: set[tuple[bytes, bytes, bytes]]) -> dict[str, TreeEntry]:
    return {
        name.decode(errors="surrogateescape"): (int(mode, 8) >> 12 == 0o04, id.hex())
        for mode, name, id in sorted(entries)
    }
