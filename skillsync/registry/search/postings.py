"""What the store has said about recent terms, for a searcher that is asked again and again."""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import lru_cache

from skillsync.registry.search.store import Field, Store

_MOST_ROWS = 2_000_000
"""At 16 bytes each."""
_MOST_TERMS = 20_000


class Postings:
    """Good until the store is next written."""

    def __init__(self, store: Store, total: int) -> None:
        self.total = total
        self.count = lru_cache(_MOST_TERMS)(store.count)
        self._store = store
        self._asked: dict[tuple[Field, str], tuple[array[int], array[float]] | None] = {}
        self._rows = 0

    def strengths(
        self, field: Field, term: str, among: Collection[int] | None = None
    ) -> Iterable[tuple[int, float]]:
        """Scoring every skill that has a term costs more than a few, so it waits for a repeat."""
        if self._rows > _MOST_ROWS or len(self._asked) > _MOST_TERMS:
            self._asked, self._rows = {}, 0
        key, found = (field, term), self.count(field, term)
        if among is not None and key not in self._asked:
            self._asked[key] = None
            return zip(*self._store.strengths(*key, found, self.total, among), strict=True)
        if (kept := self._asked.get(key)) is None:
            every = self._store.strengths(*key, found, self.total)
            kept = self._asked[key] = array("q", every[0]), array("d", every[1])
            self._rows += found
        ids, strengths = kept
        if among is None:
            return zip(ids, strengths, strict=True)
        places = ((id, bisect_left(ids, id)) for id in among)
        return [(id, strengths[at]) for id, at in places if at < len(ids) and ids[at] == id]
