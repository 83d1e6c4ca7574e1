"""Telling whoever publishes a new skill which existing ones it nearly repeats."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from skillsync.registry.publish.types import PublishResult
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import corpus, semantic, terms
from skillsync.registry.search.corpus import Listed
from skillsync.registry.search.store import Key
from skillsync.support import events, words
from skillsync.support.errors import Failure

if TYPE_CHECKING:
    from skillsync.embedding.vectors import Similarities
    from skillsync.registry.search.vector_index import VectorIndex

_MOST_NAMED = 3
_STEM_LETTERS = 5
_FEWEST_SHARED = 3
_NEIGHBOUR = 5
_USUAL_NEIGHBOUR = 0.2
"""Stands in for that neighbour's meaning where there are too few skills."""
_WORDS_BESIDE_MEANING = 0.15
_LEAD_WITH_MEANING = 0.4
_LEAD_BY_WORDS = 0.45
_COPY = 0.9
"""A share of the words that counts however many skills have it."""


def noticed(
    result: PublishResult,
    index_of: "Callable[[Registry], VectorIndex | None]" = semantic.index_at_hand,
) -> PublishResult:
    """Return the result with `similar` filled in for each new skill, and say what was found.

    Only what `result.registry` shows is compared. Nothing is downloaded or built for this.
    """
    new = [one for one in result.outcomes if one.action == "created" and not one.replayed]
    try:
        similar = _similar(result.registry, [one.revision for one in new], index_of) if new else {}
    except (Failure, OSError) as error:  # the publish itself stands
        events.warn(f"could not look for skills that do the same job: {error}")
        return result
    for name, others in similar.items():
        events.note(
            f"{name} is much like {words.some(others)}. "
            "If the job is the same, improve that skill instead of keeping two."
        )
    outcomes = [one._replace(similar=similar.get(one.revision.name, ())) for one in result.outcomes]
    return result._replace(outcomes=outcomes)


def _similar(
    registry: Registry, new: list[Revision], index_of: "Callable[[Registry], VectorIndex | None]"
) -> dict[str, list[str]]:
    names = {skill.name for skill in new}
    existing = {
        key: skill
        for key, skill in corpus.usable(registry).items()
        if skill.name not in names and not registry.deprecation_of(skill)
    }
    if not existing:
        return {}
    finder, index, found = RepeatFinder(existing), index_of(registry), {}
    for skill in new:
        similarities = None
        if index and index.encoder.knows_language_of(skill.description):
            similarities = index.compare(heading(skill), registry, existing)
        if others := finder.repeated_by(skill, similarities):
            found[skill.name] = others
    return found


class RepeatFinder:
    """Compares names and descriptions, which are what an agent chooses a skill by."""

    def __init__(self, existing: Listed) -> None:
        self._existing = existing
        self._holders: dict[str, list[Key]] = defaultdict(list)
        for key, skill in existing.items():
            for stem in _stems(skill):
                self._holders[stem].append(key)

    def repeated_by(self, skill: Revision, similarities: "Similarities | None") -> list[str]:
        """Return the names of the skills that a new one nearly repeats, the closest first.

        A skill has to stand out from the next few, or each member of a family would be named.
        """
        likeness = shares = self._shares(skill)
        if similarities:
            likeness = {
                key: (similarities.of(key) or 0.0) + _WORDS_BESIDE_MEANING * shares.get(key, 0.0)
                for key in self._existing
            }
        closest = heapq.nlargest(_NEIGHBOUR, sorted(likeness), key=likeness.__getitem__)
        usual = likeness[closest[-1]] if len(closest) == _NEIGHBOUR else None
        if similarities:
            needed = _LEAD_WITH_MEANING + (_USUAL_NEIGHBOUR if usual is None else usual)
        else:
            needed = _LEAD_BY_WORDS + (usual or 0.0) / 2
        names = (k[0] for k in closest if likeness[k] >= needed or shares.get(k, 0.0) >= _COPY)
        return list(dict.fromkeys(names))[:_MOST_NAMED]

    def _shares(self, skill: Revision) -> dict[Key, float]:
        """Return the share of a skill's words that each other has. Rare words weigh more."""
        holders = [self._holders.get(stem, []) for stem in sorted(_stems(skill))]
        weights = [math.log(1 + (len(self._existing) + 1) / (len(keys) + 1)) for keys in holders]
        shared, counts = defaultdict[Key, float](float), Counter[Key]()
        for weight, keys in zip(weights, holders, strict=True):
            counts.update(keys)
            for key in keys:
                shared[key] += weight
        total = sum(weights)
        return {key: shared[key] / total for key in shared if counts[key] >= _FEWEST_SHARED}


def heading(skill: Revision) -> str:
    """Return the text by which a new skill is compared: its name and its description."""
    return f"{skill.name.replace('-', ' ')}: {skill.description}"


def _stems(skill: Revision) -> set[str]:
    return {word[:_STEM_LETTERS] for word in terms.telling(heading(skill))}
