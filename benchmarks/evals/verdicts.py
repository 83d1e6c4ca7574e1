"""How often `eval` calls equal skills worse, and how often it notices a real fall.

Each case has a difficulty of its own, and its checks tend to pass or fail together. Nothing is run:
the passes are drawn at random, and go to the same test that the command uses.
"""

import random
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from benchmarks.common.report import table
from skillsync.evals import paired

CASES = (5, 10, 20, 40)
CHECKS = 3
EVALS = 10_000


class Scene(NamedTuple):
    fall: float = 0
    """How much of each case's pass rate the candidate loses."""
    broken: float = 0
    """The share of the cases that the candidate always fails."""
    reworded: bool = False
    """Whether each side draws its own rate for each case, as two wordings of one skill would."""
    errors: float = 0
    """The share of the runs that end in an error."""
    runs: int = 3
    with_loading: bool = False


EQUAL = {
    "The same skill": Scene(),
    "The same, one run a case": Scene(runs=1),
    "The same, a tenth of the runs lost": Scene(errors=0.1),
    "The same, with as many cases of loading": Scene(with_loading=True),
    "Reworded: each case differs, but not the mean": Scene(reworded=True),
}
WORSE = {
    "80% falls to 70%": Scene(fall=1 / 8),
    "80% falls to 60%": Scene(fall=1 / 4),
    "80% falls to 40%": Scene(fall=1 / 2),
    "A fifth of the cases break": Scene(broken=0.2),
    "Half of the cases break": Scene(broken=0.5),
}


def main() -> None:
    rng, sizes = random.Random(1), [f"{cases} cases" for cases in CASES]
    rows = [
        [label, *(_cell(verdicts(scene, cases, EVALS, rng)) for cases in CASES)]
        for label, scene in (EQUAL | WORSE).items()
    ]
    table(("Called worse (or unknown)", *sizes), rows)
    coverage = [f"{covered(cases, EVALS, rng):.1%}" for cases in CASES]
    table(("", *sizes), [["The interval holds the true rate", *coverage]])


def verdicts(scene: Scene, cases: int, evals: int, rng: random.Random) -> Counter[str]:
    """Count the verdicts of simulated evals."""
    found: Counter[str] = Counter()
    for _ in range(evals):
        loading = _changes(scene, cases, 1, rng) if scene.with_loading else []
        tests = paired.compare_both(_changes(scene, cases, CHECKS, rng), loading)
        found[paired.gravest(tests.values()).verdict] += 1
    return found


def covered(cases: int, evals: int, rng: random.Random) -> float:
    """Return the share of simulated evals whose interval holds the true pass rate of 80%."""
    hits = 0
    for _ in range(evals):
        shares = [_share(_rate(rng), Scene(), CHECKS, rng) or 0 for _ in range(cases)]
        checks = cases * CHECKS * Scene().runs
        interval = paired.pass_rate(int(sum(shares) * checks / cases), checks, cases)
        hits += interval.low <= 0.8 <= interval.high
    return hits / evals


def _cell(found: Counter[str]) -> str:
    return f"{found['worse'] / EVALS:.1%} ({found['unknown'] / EVALS:.1%})"


def _changes(scene: Scene, cases: int, checks: int, rng: random.Random) -> list[Fraction]:
    changes = []
    for number in range(cases):
        before = _rate(rng)
        after = (_rate(rng) if scene.reworded else before) * (1 - scene.fall)
        after = 0 if number < int(scene.broken * cases) else after
        ours, theirs = _share(after, scene, checks, rng), _share(before, scene, checks, rng)
        if ours is not None and theirs is not None:
            changes.append(ours - theirs)
    return changes


def _rate(rng: random.Random) -> float:
    """Draw a case's pass rate. The mean is 80%, with many easy cases and a few hard ones."""
    return rng.betavariate(2, 0.5)


def _share(rate: float, scene: Scene, checks: int, rng: random.Random) -> Fraction | None:
    """Draw the share of a case's checks that pass. In half of the runs, all go the same way."""
    passes = []
    for _ in range(scene.runs):
        if rng.random() < scene.errors:
            continue
        own = [rng.random() < rate for _ in range(checks)]
        passes += own if rng.random() < 0.5 else own[:1] * checks
    return Fraction(sum(passes), len(passes)) if passes else None


if __name__ == "__main__":
    main()
