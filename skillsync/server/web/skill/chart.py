"""Where the marks of the success chart go. `x` is in percent, so text keeps its size."""

from typing import NamedTuple

from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.outcomes.trend import Point

_MAX_REVISIONS = 10
_TOP, _BOTTOM = 28, 208
_LEFT = 12
GRID = [(rate, _BOTTOM - rate * (_BOTTOM - _TOP)) for rate in (0, 0.5, 1)]


class Mark(NamedTuple):
    point: Point
    x: float
    y: float
    low: float
    high: float


def interval(tally: Tally) -> tuple[float, float]:
    return tally.lower_bound, 1 - Tally(tally.failures, tally.successes).lower_bound


def marks(points: list[Point]) -> list[Mark]:
    """Return the marks of the last revisions that were used."""
    shown, found = [point for point in points if point.tally.uses][-_MAX_REVISIONS:], []
    for position, point in enumerate(shown):
        x = round(_LEFT + (100 - _LEFT) * (position + 0.5) / len(shown), 2)
        low, high = interval(point.tally)
        found.append(Mark(point, x, _height(point.tally.rate or 0), _height(low), _height(high)))
    return found


def _height(rate: float) -> float:
    return round(_BOTTOM - rate * (_BOTTOM - _TOP), 1)
