"""Whether two sides differ by more than chance, going by how each case changed.

The case is the unit, and not the run or the check. Runs of one case tend to agree with each other,
so even a harmless rewording can flip all of them at once.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from skillsync.registry.evals.result import PassRate, Verdict
from skillsync.registry.outcomes.tally import wilson_bound

LEVEL = Fraction(3, 64)
"""How often, at most, equal skills are called worse. It is 4.7%, which divides into the chances
that five cases all fall, and that six do."""
_LARGE_FALL = Fraction(1, 4)
"""In the mean over cases."""
_GRAVEST_FIRST = ("worse", "unknown", "better", "no difference")


class Comparison(NamedTuple):
    verdict: Verdict
    p_value: float
    """The chance that equal skills would lean at least this far, the way that these do."""
    better: int
    worse: int
    cases: int
    needed: int
    """The fewest changed cases that can show a difference."""

    @property
    def too_few_cases(self) -> bool:
        return self.cases < self.needed or self.verdict == "unknown"


def compare_both(answers: Sequence[Fraction], loading: Sequence[Fraction]) -> dict[str, Comparison]:
    """Test the changes in answers and in loading, and return each test that has cases.

    They are tested apart, so that a gain in one cannot hide a loss in the other. The two tests then
    divide `LEVEL` between them.
    """
    if not (answers and loading):
        return {"loading": compare(loading)} if loading else {"answers": compare(answers)}
    return {"answers": compare(answers, LEVEL * 2 / 3), "loading": compare(loading, LEVEL / 3)}


def gravest(comparisons: Iterable[Comparison]) -> Comparison:
    return min(comparisons, key=lambda one: _GRAVEST_FIRST.index(one.verdict))


def compare(changes: Sequence[Fraction], level: Fraction = LEVEL) -> Comparison:
    """Test each case's change in its share of passed checks, by an exact sign-flip test.

    A fall that the test cannot confirm is `unknown`, rather than harmless, if it is large or if the
    test could never have confirmed one.
    """
    rises = [math.ceil(100 * change) for change in changes if change > 0]
    falls = [math.ceil(-100 * change) for change in changes if change < 0]
    p_value = _chance_of_at_most(min(sum(rises), sum(falls)), [*rises, *falls])
    needed = math.ceil(math.log2(1 / level))
    tolerated = _LARGE_FALL if len(changes) >= needed else 0
    verdict: Verdict = "no difference"
    if p_value <= level:
        verdict = "worse" if sum(falls) > sum(rises) else "better"
    elif not changes or -sum(changes) > tolerated * len(changes):
        verdict = "unknown"
    return Comparison(verdict, p_value, len(rises), len(falls), len(changes), needed)


def pass_rate(passed: int, checks: int, cases: int) -> PassRate:
    """Return a rate with Wilson's 95% interval, counting each case as one observation."""
    rate = passed / checks
    passes, failures = rate * cases, (1 - rate) * cases
    return PassRate(rate, wilson_bound(passes, failures), 1 - wilson_bound(failures, passes))


def _chance_of_at_most(most: int, sizes: Sequence[int]) -> float:
    """Return the chance that the sizes, each taken on the toss of a coin, sum to at most `most`."""
    chances = [1.0] + [0.0] * most
    for size in sizes:
        taken = [0.0] * size + chances
        chances = [(left + took) / 2 for left, took in zip(chances, taken, strict=False)]
    return sum(chances)
