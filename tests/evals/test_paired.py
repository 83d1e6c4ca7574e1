"""The paired test, against counting by hand and against simulated evals."""

import itertools
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.evals import verdicts as simulated
from skillsync.evals import paired

FALL, RISE, SAME = Fraction(-1), Fraction(1), Fraction(0)


@settings(max_examples=40)
@given(st.lists(st.integers(-100, 100), min_size=1, max_size=9))
def test_the_p_value_is_that_of_trying_every_sign(sizes):
    flips = list(itertools.product(*((size, -size) for size in sizes)))
    as_far = sum(sum(flip) <= -abs(sum(sizes)) for flip in flips)
    found = paired.compare([Fraction(size, 100) for size in sizes])
    assert found.p_value == pytest.approx(as_far / len(flips))
    assert (found.verdict == "worse") == (sum(sizes) < 0 and 64 * as_far <= 3 * len(flips))


@pytest.mark.parametrize(
    ("answers", "loading", "verdict"),
    [
        ([FALL] * 5, [], "worse"),
        ([RISE] * 5, [], "better"),
        ([FALL] * 4 + [SAME] * 11, [], "unknown"),
        ([FALL] * 4 + [SAME] * 12, [], "no difference"),
        ([SAME], [FALL] * 8 + [RISE] * 2, "unknown"),
        ([FALL, SAME], [], "unknown"),
        ([], [], "unknown"),
        ([FALL] * 5, [RISE] * 20, "worse"),
        ([RISE] * 20, [FALL] * 6, "worse"),
        ([SAME] * 5, [FALL] * 5 + [SAME] * 15, "no difference"),
    ],
)
def test_verdicts(answers, loading, verdict):
    assert paired.gravest(paired.compare_both(answers, loading).values()).verdict == verdict


def test_simulated_equal_skills_are_rarely_worse_and_a_halved_one_mostly_is():
    rng = Random(1)
    assert simulated.verdicts(simulated.Scene(reworded=True), 10, 600, rng)["worse"] <= 30
    assert simulated.verdicts(simulated.Scene(fall=0.5), 10, 200, rng)["worse"] >= 160
