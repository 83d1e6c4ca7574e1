"""Choosing the best hits for one query, among the skills that one reader may see."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import blending, ranking, relevance, terms
from skillsync.registry.search.blending import Blend, Match
from skillsync.registry.search.postings import Postings
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.relevance import Rarity
from skillsync.registry.search.store import Key

if TYPE_CHECKING:
    from skillsync.embedding.vectors import Similarities

Admitting = Callable[[int], Revision | None]
"""Gives the skill of an id, if it may be a hit."""


class Corpus(NamedTuple):
    """The skills that one reader may see."""

    postings: Postings
    skills: Mapping[int, Revision]
    """By their ids in the store."""
    listed: Mapping[Key, Revision]
    ids: Mapping[Key, int]
    """Those of the whole registry, as are the next."""
    named: Mapping[str, Sequence[int]]


class _Candidate(NamedTuple):
    id: int
    relevance: float
    exact: bool
    match: Match
    is_filler: bool


class Matcher:
    def __init__(
        self,
        text: str,
        registry: Registry,
        corpus: Corpus,
        scores: Scores,
        rarity: Rarity | None,
        similarities: "Similarities | None",
    ) -> None:
        self._registry, self._corpus, self._scores = registry, corpus, scores
        self._said = terms.of_query(text)
        self._exact = corpus.named.get(terms.as_name(text), ())
        self._own = relevance.rarity(corpus.postings, self._said)
        self._rarity = rarity or self._own
        self._similarities = similarities if self._said else None

    def best(self, admitted: Admitting, limit: int) -> list[Hit]:
        """Return the best of the admitted skills. Few of them need their reliability looked up."""
        hits: list[Hit] = []
        for one in self._candidates(admitted, limit):
            if len(hits) >= limit and _is_out_of_reach(one, hits[limit - 1]):
                break
            if skill := admitted(one.id):
                score = self._scores.skill(skill)
                is_deprecated = self._registry.deprecation_of(skill) is not None
                facts = one.relevance, one.exact, is_deprecated, one.match
                hits.append(Hit(self._registry, skill, score, *facts, bool(self._similarities)))
        return ranking.best(hits, limit)

    def _candidates(self, admitted: Admitting, limit: int) -> list[_Candidate]:
        """Return exact names first and fillers last, and otherwise the most relevant first."""
        nearest, wanted = self._nearest(admitted), max(limit, blending.RUNNER_UP)
        bm25s, complete = relevance.scores(
            self._corpus.postings, self._said, self._own, self._rarity, admitted, wanted, nearest
        )
        blend = Blend(terms.count_words(self._said), self._rarity, bm25s.values())
        found = []
        for id in {*self._exact, *bm25s, *nearest} & self._corpus.skills.keys():
            bm25, similarity, exact = bm25s.get(id, 0.0), self._similarity(id), id in self._exact
            judged = blend.match(bm25, similarity, has_every_word=id in complete)
            match: Match = "strong" if exact else judged
            is_filler = ranking.is_filler(match, bool(self._similarities))
            found.append(_Candidate(id, blend.relevance(bm25, similarity), exact, match, is_filler))
        return sorted(found, key=lambda one: (not one.exact, one.is_filler, -one.relevance))

    def _nearest(self, admitted: Admitting) -> list[int]:
        if self._similarities is None:
            return []
        ids = map(self._corpus.ids.get, self._similarities.above(blending.CLOSE))
        return list(islice((id for id in ids if id and admitted(id)), blending.NEAREST))

    def _similarity(self, id: int) -> float | None:
        if self._similarities is None:
            return None
        skill = self._corpus.skills[id]
        return self._similarities.of((skill.name, skill.tree))


def _is_out_of_reach(candidate: _Candidate, last: Hit) -> bool:
    """Return whether no reliability could put this candidate, or a later one, before `last`."""
    if candidate.is_filler != last.is_filler:
        return True
    return not candidate.exact and candidate.relevance * (1 + ranking.LIFT) < last.relevance
