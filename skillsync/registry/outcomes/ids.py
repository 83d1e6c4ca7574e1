"""The ids by which a use is counted once, however many copies of a ledger hold it.

An id is 12 random hex digits, which name a series, and 4 that count up within it. Only the process
that began a series continues it, so a copied data folder cannot. A sheet then needs to remember
only the highest id of each series, and a server's many uses take little room.
"""

import os
from collections.abc import Iterable

_SERIES_DIGITS = 12
_LAST = 0xFFFF

_continuable: set[tuple[int, str]] = set()
"""The latest id of each series that was begun here, with the process's id in case of a fork."""


def following(previous: str | None) -> str:
    """Return a new id. It continues the series of `previous` only if nothing else has."""
    try:
        _continuable.remove((os.getpid(), previous or ""))
    except KeyError:
        series, number = os.urandom(_SERIES_DIGITS // 2).hex(), 0
    else:
        assert previous is not None
        series, number = previous[:_SERIES_DIGITS], int(previous[_SERIES_DIGITS:], 16) + 1
    id = f"{series}{number:04x}"
    if number < _LAST:
        _continuable.add((os.getpid(), id))
    return id


def highest(ids: Iterable[str]) -> dict[str, str]:
    """Return the highest id of each series, by series, with the one last mentioned at the end."""
    found: dict[str, str] = {}
    for id in ids:
        series = id[:_SERIES_DIGITS]
        found[series] = max(id, found.pop(series, id))
    return found


def is_covered(id: str, known: dict[str, str]) -> bool:
    """Return whether `known`, as `highest` gives it, has this id or a later one of its series."""
    return id <= known.get(id[:_SERIES_DIGITS], "")
