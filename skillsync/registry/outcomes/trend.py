"""One skill's success, revision by revision, and whether it has fallen."""

from typing import Any, NamedTuple

from skillsync.registry.outcomes import tally
from skillsync.registry.outcomes.scores import Score, Scores
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision

_MOST_BASELINES = 100
_USES_TO_RECOVER = 5


class Point(NamedTuple):
    revision: Revision
    tally: Tally
    same_as: Revision | None = None
    """An earlier revision with the same content, and so the same counts."""
    worse_than: Revision | None = None
    yanked: bool = False

    @property
    def is_evidence(self) -> bool:
        """Whether its counts say something of the skill that people get."""
        return bool(self.tally.uses) and not self.yanked

    def as_json(self, registry: str) -> dict[str, Any]:
        comparison = {
            "same_as": self.same_as and self.same_as.number,
            "worse_than": self.worse_than and self.worse_than.number,
            "yanked": self.yanked,
        }
        return self.revision.as_json(registry) | self.tally.as_json() | comparison


class Trend(NamedTuple):
    registry: Registry
    last: Revision
    score: Score
    points: list[Point]
    """Oldest first."""

    @property
    def regression(self) -> Point | None:
        return standing_fall(self.points)

    def revert_command(self, *, qualified: bool) -> str | None:
        better = self.regression and self.regression.worse_than
        if not better:
            return None
        registry = f"{self.registry.name}:" if qualified and "/" not in self.registry.name else ""
        name = self.last.location if len(self.registry.skills(better.name)) > 1 else better.name
        return f"skillsync revert {registry}{name}@{better.label}"


def for_skill(registry: Registry, last: Revision, scores: Scores) -> Trend:
    points: list[Point] = []
    first: dict[str, Revision] = {}
    for revision in reversed(registry.history(last)):
        if revision.tree is not None:
            original = first.setdefault(revision.tree, revision)
            same = None if original is revision else original
            is_yanked = bool(registry.yank_of(revision))
            points.append(Point(revision, scores.revision(revision), same, yanked=is_yanked))
    newest = points[-1].revision if points and not last.tree else last
    return Trend(registry, newest, scores.skill(newest), flagged(points))


def flagged(points: list[Point]) -> list[Point]:
    """Return the points, each with the earlier revision that it is significantly worse than."""
    compared: list[Point] = []
    used: list[Point] = []
    for point in points:
        better = _better_than(point.tally, used[-_MOST_BASELINES:])
        compared.append(point._replace(worse_than=better.revision if better else None))
        if point.is_evidence:
            used.append(compared[-1])
    return compared


def standing_fall(points: list[Point]) -> Point | None:
    """Return the latest revision that is worse than an earlier one, unless that has been mended."""
    used = [point for point in points if point.is_evidence]
    bad = next((point for point in reversed(used) if point.worse_than), None)
    if bad is None:
        return None
    at = used.index(bad)
    return None if _has_recovered(used[:at], bad, used[at + 1 :]) else bad


def _better_than(counted: Tally, earlier: list[Point]) -> Point | None:
    """Return the earlier revision to go back to, if any is significantly better.

    The previous one may have too few uses to show a fall, or be one step of a slow slide. So the
    older ones are tested too. They share one significance level (Bonferroni's correction), which
    keeps a long history from raising more false alarms.
    """
    if not (counted.uses and earlier):
        return None
    *older, previous = earlier
    better = [one for one in older if tally.is_worse(counted, one.tally, tests=len(older))]
    if tally.is_worse(counted, previous.tally):
        if not previous.worse_than:
            return previous
        better.append(previous)
    return max(reversed(better), key=lambda one: one.tally.lower_bound, default=None)


def _has_recovered(earlier: list[Point], bad: Point, later: list[Point]) -> bool:
    """Return whether the revisions after `bad` show that the skill works as it used to."""
    sound = [point for point in earlier if not point.worse_than]
    if later and later[-1].revision.tree in {point.revision.tree for point in sound}:
        return True
    # The best of them may only have been lucky, so they are taken together.
    usual = _pooled(sound)
    # The fix may be any later revision, so each is tried together with those that follow it.
    for since in (_pooled(later[start:]) for start in range(len(later))):
        is_as_well_tried = since.uses >= bad.tally.uses
        is_telling = is_as_well_tried or tally.is_worse(bad.tally, since)
        if since.uses >= _USES_TO_RECOVER and is_telling and not tally.is_worse(since, usual):
            return True
    return False


def _pooled(points: list[Point]) -> Tally:
    """Add up the counts of revisions. Those with the same content share theirs."""
    return tally.total({point.revision.tree: point.tally for point in points}.values())
