"""Simulate skills' histories, and count how often a fall in success is warned of.

The second table is for a roll-out, which tests a revision against the one before at every look.
"""

from collections.abc import Sequence
from itertools import accumulate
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
USES_BEFORE = 50
TRIALS = {
    "80% before and after, 20 uses": (0.8, 0.8, 20),
    "80% before and after, 100 uses": (0.8, 0.8, 100),
    "80%, then 60%, 20 uses": (0.8, 0.6, 20),
    "80%, then 40%, 20 uses": (0.8, 0.4, 20),
    "80%, then 0%, 3 uses": (0.8, 0.0, 3),
}


def main() -> None:
    random, rows = Random(1), []
    for label, (rates, uses) in CASES.items():
        histories = [_history(random, rates, uses) for _ in range(HISTORIES)]
        ours = sum(bool(trend.standing_fall(trend.flagged(one))) for one in histories)
        baseline = sum(tally.is_worse(one[-1].tally, one[-2].tally) for one in histories)
        rows.append([label, f"{ours / HISTORIES:.1%}", f"{baseline / HISTORIES:.1%}"])
    table(("True success", "Warned", "Baseline"), rows)
    rows = []
    for label, (old, new, uses) in TRIALS.items():
        looks = [_trial(random, old, new, uses) for _ in range(HISTORIES)]
        at_end, ever = sum(one[-1] for one in looks), sum(map(any, looks))
        rows.append([label, f"{at_end / HISTORIES:.1%}", f"{ever / HISTORIES:.1%}"])
    table(("True success", "Halted when the delay ends", "Halted at some time"), rows)


def _trial(random: Random, old: float, new: float, uses: int) -> list[bool]:
    """Return, after each of the first group's uses of a new revision, whether it is halted."""
    before = _history(random, [old], USES_BEFORE)[0].tally
    successes = accumulate(random.random() < new for _ in range(uses))
    return [tally.is_worse(Tally(won, n - won), before) for n, won in enumerate(successes, 1)]


def _history(random: Random, rates: Sequence[float], uses: int) -> list[Point]:
    points = []
    for number, rate in enumerate(rates, 1):
        successes = sum(random.random() < rate for _ in range(uses))
        revision = Revision("skill", "skill", f"tree {number}", number=number)
        points.append(Point(revision, Tally(successes, uses - successes)))
    return points


if __name__ == "__main__":
    main()
