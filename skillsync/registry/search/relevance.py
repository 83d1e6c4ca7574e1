"""BM25, summed term by term so that a query's common words cost little."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import islice
from typing import NamedTuple

from skillsync.registry.search.postings import Postings
from skillsync.registry.search.store import UNIT, Field
from skillsync.registry.search.terms import PREFIX, plain_words

# A body that dwells on a word (BM25 levels off at 2.2) stays below a description that has it once.
_FIELDS: dict[Field, float] = {"heads": 1.0, "bodies": 1 / 3}
# A longer word may be another word, as JavaScript is not Java, so it counts for less.
_PREFIX_FIELDS: dict[Field, float] = {"heads": 1 / 3}

# Budgets, in matching rows. Scoring a row costs about ten times as much as passing over it.
_SCORED_AT_LEAST = 400
_SCORED_PER_TERM = 100
_SCORED_AT_MOST = 6_000
_PASSED_PER_SCORED = 10
_CONTENDERS = 40


class Rarity(NamedTuple):
    """How many of `total` skills have each term."""

    total: int
    found: Mapping[tuple[Field, str], int]

    def idf(self, field: Field, term: str) -> float:
        """Return the IDF, never higher in bodies than in heads, or a passing mention could win."""
        found = max(self.found.get((field, term), 0), self.found.get(("heads", term), 0))
        return _idf(self.total, found)

    @property
    def highest_idf(self) -> float:
        """The IDF of a word that only one skill has."""
        return _idf(max(self.total, 1), 1)

    def is_redundant(self, field: Field, term: str) -> bool:
        """Return whether a term is a prefix that finds no more skills than the word itself."""
        word = term.removesuffix(PREFIX)
        return word != term and self.found.get((field, word)) == self.found.get((field, term))


class Scored(NamedTuple):
    bm25s: Mapping[int, float]
    complete: Set[int]
    """The skills that were seen to have every word of the query."""


def _idf(total: int, found: int) -> float:
    return math.log(1 + (total - found + 0.5) / (found + 0.5))


def rarity(postings: Postings, terms: Iterable[str]) -> Rarity:
    total = postings.total
    pairs = ((field, term) for term in terms for field in _fields_of(term)) if total else ()
    return Rarity(total, {pair: found for pair in pairs if (found := postings.count(*pair))})


def _fields_of(term: str) -> dict[Field, float]:
    """Return where a term is looked for, and the weight of a match there."""
    return _PREFIX_FIELDS if term.endswith(PREFIX) else _FIELDS


def pooled(parts: Iterable[Rarity]) -> Rarity:
    """Add up several registries' counts, which makes their scores comparable."""
    total, found = 0, Counter[tuple[Field, str]]()
    for part in parts:
        total += part.total
        found.update(part.found)
    return Rarity(total, found)


def scores(
    postings: Postings,
    said: Mapping[str, int],
    own: Rarity,
    shared: Rarity,
    admits: Callable[[int], object],
    wanted: int,
    also: Iterable[int] = (),
) -> Scored:
    """Return BM25 by id, for at least `wanted` admitted skills if so many match.

    The most telling terms choose the contenders. Once the budget is spent, the others only add to
    the contenders' scores, and the least telling are dropped. Those in `also` contend in any case.
    """
    weights = {
        (field, term): _fields_of(term)[field]
        * shared.idf(field, term)
        * (1 + math.log(said[term]))
        for field, term in own.found
        if not shared.is_redundant(field, term)
    }
    totals: dict[int, float] = defaultdict(float)
    holders: dict[str, set[int]] = defaultdict(set)

    def add(pair: tuple[Field, str], among: list[int] | None = None) -> None:
        weight, rows = weights[pair] * UNIT, dict(postings.strengths(*pair, among))
        holders[pair[1].removesuffix(PREFIX)].update(rows)
        for id, strength in rows.items():
            totals[id] += weight * strength

    def complete() -> set[int]:
        each = [holders[word] for word in plain_words(said)]
        return set.intersection(*each) if each else set()

    allowance = budget = min(_SCORED_AT_LEAST + _SCORED_PER_TERM * len(said), _SCORED_AT_MOST)
    postponed: list[tuple[Field, str]] = []
    for pair in sorted(weights, key=weights.__getitem__, reverse=True):
        short = not postponed and len(list(islice(filter(admits, totals), wanted))) < wanted
        if short or own.found[pair] <= budget:
            budget -= own.found[pair]
            add(pair)
        else:
            postponed.append(pair)
    if not postponed:
        return Scored(totals, complete())
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    contenders = list({*islice(filter(admits, ranked), wanted + _CONTENDERS), *also})
    budget = _PASSED_PER_SCORED * allowance
    for pair in postponed:
        if budget > 0:
            budget -= own.found[pair] + _PASSED_PER_SCORED * min(own.found[pair], _CONTENDERS)
            add(pair, contenders)
    return Scored({id: totals[id] for id in contenders if id in totals}, complete())
