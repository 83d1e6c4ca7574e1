"""One skill's success, revision by revision."""

from typing import Any, NamedTuple

from skillsync.registry.outcomes import tally
from skillsync.registry.outcomes.scores import Score, Scores
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision


class Point(NamedTuple):
    revision: Revision
    tally: Tally
    same_as: Revision | None
    """An earlier revision with the same content, and so the same counts."""
    worse_than: Revision | None
    yanked: bool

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
        """The latest revision in use, if it is worse than the one before and still stands."""
        latest = next((point for point in reversed(self.points) if point.tally.uses), None)
        return latest if latest and latest.worse_than and not latest.yanked else None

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
    used: Point | None = None
    for revision in reversed(registry.history(last)):
        if revision.tree is None:
            continue
        counted, original = scores.revision(revision), first.setdefault(revision.tree, revision)
        worse = used.revision if used and tally.is_worse(counted, used.tally) else None
        same = None if original is revision else original
        points.append(Point(revision, counted, same, worse, bool(registry.yank_of(revision))))
        if counted.uses and not points[-1].yanked:
            used = points[-1]
    newest = points[-1].revision if points and not last.tree else last
    return Trend(registry, newest, scores.skill(newest), points)
