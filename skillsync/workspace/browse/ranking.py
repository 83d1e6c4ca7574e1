"""Skills with their counts of successes: listed in an order, or revision by revision."""

from collections.abc import Callable, Sequence
from typing import Literal

from skillsync.registry import cache
from skillsync.registry.outcomes import trend
from skillsync.registry.outcomes.trend import Trend
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Rated, Scope

Order = Literal["name", "updated", "uses", "successes", "reliability"]
_MEASURES: dict[str, Callable[[Rated], tuple[float, ...]]] = {
    "name": lambda skill: (),
    "updated": lambda skill: (skill.revision.time or 0, skill.revision.position),
    "uses": lambda skill: (skill.score.tally.uses,),
    "successes": lambda skill: (skill.score.tally.successes,),
    # With no success yet, the untried come before those that have only failed.
    "reliability": lambda skill: (skill.score.reliability, -skill.score.tally.failures),
}
ORDERS = tuple(_MEASURES)


@cache.self_mending
def skills(
    scope: Scope,
    *,
    folder: str | None = None,
    tags: Sequence[str] = (),
    category: str | None = None,
    order: str = "name",
) -> list[Rated]:
    every = browse.skills(scope, folder)
    found = [one for one in every if one.revision.traits.fits(tags, category)]
    return sorted(browse.rated(found, ask=True), key=_MEASURES[order], reverse=True)


@cache.self_mending
def trends(
    scope: Scope, text: str | None, is_loaded: Callable[[Rated], bool] = lambda skill: False
) -> list[Trend]:
    """Return the trend of one skill, or of each that was used or loaded, the most used first."""
    if text is None:
        every = skills(scope, order="uses")
        used = [one for one in every if one.score.tally.uses or is_loaded(one)]
        found = [browse.newest(one.registry, one.revision) for one in used]
    else:
        known = scope.pool()
        found = [known.find(*browse.parse_reference(known, scope, text))]
    records = {r: browse.scores(r, ask=text is not None) for r in {one.registry for one in found}}
    return [trend.for_skill(registry, last, records[registry]) for registry, last in found]
