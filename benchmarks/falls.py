"""Simulate skills' histories, and count how often a fall in success is warned of."""

from collections.abc import Sequence
from random import Random

from benchmarks.common.report import table
from skillsync.registry.outcomes import tally, trend
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.outcomes.trend import Point
from skillsync.registry.revision import Revision

HISTORIES = 1000
CASES = {
    "80% throughout, 2 revisions of 20 uses": ([0.8] * 2, 20),
    "80% throughout, 10 revisions of 20 uses": ([0.8] * 10, 20),
    "80% throughout, 40 revisions of 100 uses": ([0.8] * 40, 100),
    "95, 75, 55 and 30%, with 10 uses each": ([0.95, 0.75, 0.55, 0.3], 10),
    "The same, with 20 uses each": ([0.95, 0.75, 0.55, 0.3], 20),
}


def main() -> None:
    random, rows = Random(1), []
    for label, (rates, uses) in CASES.items():
        histories = [_history(random, rates, uses) for _ in range(HISTORIES)]
        ours = sum(bool(trend.standing_fall(trend.flagged(one))) for one in histories)
        baseline = sum(tally.is_worse(one[-1].tally, one[-2].tally) for one in histories)
        rows.append([label, f"{ours / HISTORIES:.1%}", f"{baseline / HISTORIES:.1%}"])
    table(("True success", "Warned", "Baseline"), rows)


def _history(random: Random, rates: Sequence[float], uses: int) -> list[Point]:
    points = []
    for number, rate in enumerate(rates, 1):
        successes = sum(random.random() < rate for _ in range(uses))
        revision = Revision("skill", "skill", f"tree {number}", number=number)
        points.append(Point(revision, Tally(successes, uses - successes)))
    return points


if __name__ == "__main__":
    main()
