"""The order of hits: by relevance and reliability, and across registries."""

from collections.abc import Iterable
from typing import NamedTuple

from skillsync.registry.outcomes.scores import Score
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision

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


def best(hits: Iterable[Hit], limit: int) -> list[Hit]:
    return sorted(hits, key=_order)[:limit]


def merge(company: Iterable[Hit], public: Iterable[Hit], limit: int) -> list[Hit]:
    """Return company hits, then public ones. A skill that several registries hold is shown once.

    So that passing mentions at home hide no real answer, up to a third of the places go to public
    hits that are twice as relevant as the company hits that they push out.
    """
    seen: set[tuple[str, str | None]] = set()
    ours, theirs = (best(_unseen(hits, seen), limit) for hits in (company, public))
    taken, most = limit - len(ours), (limit + 1) // 3
    while taken < min(most, len(theirs)) and _outweighs(theirs[taken], ours[-1]):
        ours.pop()
        taken += 1
    return sorted(ours + theirs[:taken], key=lambda hit: hit.is_deprecated)


def _order(hit: Hit) -> tuple[bool, bool, float, str, str]:
    merit = hit.relevance * (1 + LIFT * hit.score.reliability)
    skill = hit.revision
    return hit.is_deprecated, not hit.exact, -round(merit, 9), skill.name, skill.location


def _outweighs(public: Hit, company: Hit) -> bool:
    return not company.exact and (public.exact or public.relevance >= 2 * company.relevance)


def _unseen(hits: Iterable[Hit], seen: set[tuple[str, str | None]]) -> Iterable[Hit]:
    for hit in hits:
        if (key := (hit.revision.name, hit.revision.tree)) not in seen:
            seen.add(key)
            yield hit
