"""Successes and failures, and what can be concluded from them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

_Z = 1.96
# Under 5%. 0 of 3 against 3 of 3 is exactly 5%, and rounding must not decide that.
SIGNIFICANCE = 0.05 - 1e-9


class Tally(NamedTuple):
    successes: int = 0
    failures: int = 0

    @property
    def uses(self) -> int:
        return self.successes + self.failures

    @property
    def rate(self) -> float | None:
        return self.successes / self.uses if self.uses else None

    @property
    def lower_bound(self) -> float:
        """The Wilson bound of the rate, at 95%: 0.21 for 1 of 1, and 0.78 for 86 of 100."""
        return wilson_bound(self.successes, self.failures)

    def without(self, part: "Tally") -> "Tally":
        return Tally(*(max(whole - some, 0) for whole, some in zip(self, part, strict=True)))

    def as_json(self) -> dict[str, int | float | None]:
        return {
            "uses": self.uses,
            "successes": self.successes,
            "failures": self.failures,
            "success_rate": self.rate,
        }


def wilson_bound(successes: float, failures: float) -> float:
    """Return the low end of Wilson's 95% interval for the rate of success."""
    if not successes:
        return 0
    count = successes + failures
    spread = _Z * math.sqrt(successes * failures / count + _Z**2 / 4)
    return (successes + _Z**2 / 2 - spread) / (count + _Z**2)


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def is_worse(new: Tally, old: Tally, *, tests: int = 1) -> bool:
    """Return whether `new` is worse by Fisher's one-sided exact test, which suits few uses too.

    `tests` is how many comparisons share the significance level.
    """
    if not (new.uses and old.uses) or new.successes * old.uses >= old.successes * new.uses:
        return False
    (a, b), (c, d) = new, old
    term = math.exp(_ways(a, b) + _ways(c, d) - _ways(a + c, b + d))
    chance, level = 0.0, SIGNIFICANCE / tests
    while term > 1e-12 * chance and chance < level:
        chance += term
        term *= a * d / ((b + 1) * (c + 1))
        a, b, c, d = a - 1, b + 1, c + 1, d - 1
    return chance < level


def _ways(first: int, second: int) -> float:
    return math.lgamma(first + second + 1) - math.lgamma(first + 1) - math.lgamma(second + 1)
