"""What the store has said about recent terms, for a searcher that is asked again and again."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Set
from functools import cache, lru_cache

from skillsync.registry.search.store import Field, SearchIndex, renormalised

_MOST_TERMS = 20_000
_MOST_ROWS = 4_000_000
"""At 16 bytes each."""
_FEW_SKILLS = 300
_REPEATS = 7
"""Scoring every skill that has a common term costs about as much as scoring a few this often."""

Rows = Iterable[tuple[int, int]]


class AllPostings:
    """The postings of every skill, cached until the store is next written."""

    def __init__(self, store: SearchIndex, total: int) -> None:
        self.store, self.total = store, total
        self.count = lru_cache(_MOST_TERMS)(store.count)
        self.lengths = cache(store.lengths)
        self._asked = Counter[tuple[Field, str]]()
        self._kept: dict[tuple[Field, str], tuple[array[int], array[int]]] = {}
        self._rows = 0

    def strengths(self, field: Field, term: str, among: Collection[int] | None = None) -> Rows:
        if self._rows > _MOST_ROWS or len(self._asked) > _MOST_TERMS:
            self._asked, self._kept, self._rows = Counter(), {}, 0
        if (key := (field, term)) not in self._kept:
            self._asked[key] += 1
            found = self.count(*key)
            if among is not None and self._asked[key] < _REPEATS:
                return zip(*self.store.strengths(*key, found, self.total, among), strict=True)
            every = self.store.strengths(*key, found, self.total)
            self._kept[key] = array("q", every[0]), array("q", every[1])
            self._rows += found
        ids, strengths = self._kept[key]
        if among is None:
            return zip(ids, strengths, strict=True)
        places = ((id, bisect_left(ids, id)) for id in among)
        return [(id, strengths[at]) for id, at in places if at < len(ids) and ids[at] == id]


class ViewPostings:
    """The postings of only these skills, or the order of hits would reveal the others' words."""

    def __init__(self, whole: AllPostings, ids: Set[int]) -> None:
        @lru_cache(_MOST_TERMS // 10)
        def count(field: Field, term: str) -> int:
            return sum(map(ids.__contains__, whole.store.holders(field, term)))

        @cache
        def mean_lengths(field: Field) -> tuple[float, float]:
            lengths = whole.lengths(field)
            return sum(lengths.values()) / len(lengths), sum(lengths[id] for id in ids) / len(ids)

        self.total = len(ids)
        self._whole, self._ids, self.count, self._mean_lengths = whole, ids, count, mean_lengths

    def strengths(self, field: Field, term: str, among: Collection[int] | None = None) -> Rows:
        if among is None and self.total <= _FEW_SKILLS:
            among = self._ids
        lengths, means = self._whole.lengths(field), self._mean_lengths(field)
        return [
            (id, renormalised(strength, lengths[id], *means))
            for id, strength in self._whole.strengths(field, term, among)
            if id in self._ids
        ]


Postings = AllPostings | ViewPostings
