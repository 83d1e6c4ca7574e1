"""One relevance from a skill's words and its meaning, and whether that is a strong match.

The constants were tuned on half of each labelled set; see docs/benchmarks.md.
"""

import heapq
from collections.abc import Collection
from typing import Literal

from skillsync.registry.search.relevance import Rarity

Match = Literal["strong", "weak"]

CLOSE = 0.15
"""A skill that shares no word with the query is a hit only if its similarity is above this."""
NEAREST = 30
"""Meaning alone brings in at most so many."""
RUNNER_UP = 10
"""Words that lift the skill in this place as well say little for the first."""

_WORD = 0.12
_KEYWORD = 2.4
_WORDS_IN_MATCH = 0.75
_STRONG_WITH_MEANING = 0.37
_STRONG_BY_WORDS = 0.07


class Blend:
    """The weights for one query. They depend on no skill but through `rarity` and `bm25s`."""

    def __init__(self, words: int, rarity: Rarity, bm25s: Collection[float]) -> None:
        """Weigh a query of so many `words`, for which skills scored `bm25s`."""
        # BM25 is counted in words that only one skill has, so a registry's size drops out. It adds
        # up over a long task, where it beats meaning. A lone word, such as an error code, is looked
        # up rather than understood, and that weight is all but gone at three words.
        self._word = _WORD / rarity.highest_idf
        self._keyword = _KEYWORD / max(words, 1) ** 3 / rarity.highest_idf
        best = heapq.nlargest(RUNNER_UP, bm25s)
        self._runner_up = best[-1] if len(best) == RUNNER_UP else 0.0

    def relevance(self, bm25: float, similarity: float | None) -> float:
        return (self._word + self._keyword) * bm25 + max(similarity or 0.0, 0.0)

    def match(self, bm25: float, similarity: float | None, *, has_every_word: bool) -> Match:
        if has_every_word:
            words = (self._word + self._keyword) * bm25
        else:
            words = self._word * max(bm25 - self._runner_up, 0.0)
        if similarity is None:
            return "strong" if words >= _STRONG_BY_WORDS else "weak"
        return "strong" if similarity + _WORDS_IN_MATCH * words >= _STRONG_WITH_MEANING else "weak"
