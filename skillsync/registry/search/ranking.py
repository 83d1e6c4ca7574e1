"""The order of hits: by relevance and reliability, and across registries."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from skillsync.registry.outcomes.scores import Score
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search.blending import Match

LIFT = 0.2
"""The share of its own relevance that a perfectly reliable skill gains."""


class Hit(NamedTuple):
    registry: Registry
    revision: Revision
    score: Score
    relevance: float
    exact: bool
    """Whether the query is this skill's name."""
    is_deprecated: bool = False
    match: Match = "strong"
    with_meaning: bool = False
    """Whether meaning was searched too, which finds something for every place."""

    @property
    def is_filler(self) -> bool:
        return is_filler(self.match, self.with_meaning)

    def as_json(self) -> dict[str, Any]:
        return self.registry.facts(self.revision) | self.score.as_json() | {"match": self.match}


def is_filler(match: Match, with_meaning: bool) -> bool:
    """Return whether a hit comes last, lest it push out a public or deprecated skill that fits."""
    return with_meaning and match == "weak"


def all_weak(hits: Sequence[Hit]) -> bool:
    """Return whether there are hits, and none of them is a strong match."""
    return bool(hits) and all(hit.match == "weak" for hit in hits)


def best(hits: Iterable[Hit], limit: int) -> list[Hit]:
    return sorted(hits, key=_order)[:limit]


def merge(
    company: Iterable[Hit], public: Iterable[Hit], limit: int, page_size: int | None = None
) -> list[Hit]:
    """Return the best hits. A skill that several registries hold is shown once.

    Each page is filled from what the pages before it left, so a higher limit changes none of them.
    """
    seen: set[tuple[str, str | None]] = set()
    tiers = [best(_unseen(hits, seen), limit) for hits in (company, public)]
    merged: list[Hit] = []
    while len(merged) < limit and any(tiers):
        page = _page(tiers[0], tiers[1], page_size or limit)
        merged += page
        shown = set(map(id, page))
        tiers = [[hit for hit in tier if id(hit) not in shown] for tier in tiers]
    return merged[:limit]


def _page(ours: list[Hit], theirs: list[Hit], limit: int) -> list[Hit]:
    """Return company hits, then public ones.

    So that passing mentions at home hide no real answer, up to a third of the places go to public
    hits that are twice as relevant as the company hits that they push out. With meaning, such a
    company hit is also ranked among the public ones.
    """
    ours, theirs = ours[:limit], theirs[:limit]
    fillers = [hit for hit in ours + theirs if hit.is_filler]
    ours, theirs = ([hit for hit in tier if not hit.is_filler] for tier in (ours, theirs))
    behind = [hit for hit in ours if hit.with_meaning and theirs and _dwarfs(theirs[0], hit)]
    ours, theirs = [hit for hit in ours if hit not in behind], best(theirs + behind, limit)
    taken, most = limit - len(ours), (limit + 1) // 3
    while taken < min(most, len(theirs)) and _outweighs(theirs[taken], ours[-1]):
        ours.pop()
        taken += 1
    chosen = ours + theirs[:taken] + fillers
    return sorted(chosen, key=lambda hit: (hit.is_filler, hit.is_deprecated))[:limit]


def _order(hit: Hit) -> tuple[bool, bool, bool, float, str, str]:
    merit = hit.relevance * (1 + LIFT * hit.score.reliability)
    skill = hit.revision
    tier = hit.is_filler, hit.is_deprecated, not hit.exact
    return *tier, -round(merit, 9), skill.name, skill.location


def _outweighs(public: Hit, company: Hit) -> bool:
    return (public.exact and not company.exact) or _dwarfs(public, company)


def _dwarfs(public: Hit, company: Hit) -> bool:
    return not company.exact and public.relevance >= 2 * company.relevance


def _unseen(hits: Iterable[Hit], seen: set[tuple[str, str | None]]) -> Iterable[Hit]:
    for hit in hits:
        if (key := (hit.revision.name, hit.revision.tree)) not in seen:
            seen.add(key)
            yield hit
