"""Which revisions are flagged as worse, and for how long that stands."""

import random

import pytest

from skillsync.registry.outcomes import trend
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.outcomes.trend import Point
from skillsync.registry.revision import Revision


def regression(history):
    """Return the numbers of the bad and the good revision, from counts such as `19/20 =1 y0/9`.

    `=N` is a revert to revision N, and `y` marks one that is yanked.
    """
    points = []
    for number, written in enumerate(history.split(), 1):
        revision = Revision("a", "a", str(number), number=number, position=number)
        if written[0] == "=":
            old = points[int(written[1:]) - 1]
            points.append(Point(revision._replace(tree=old.revision.tree), old.tally, old.revision))
        else:
            successes, uses = map(int, written.removeprefix("y").split("/"))
            points.append(
                Point(revision, Tally(successes, uses - successes), yanked="y" in written)
            )
    bad = trend.standing_fall(trend.flagged(points))
    return bad and (bad.revision.number, bad.worse_than.number)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("20/20 19/20 4/20", (3, 2)),
        ("19/20 1/1 4/20", (3, 1)),
        ("19/20 0/1 4/20", (3, 1)),
        ("19/20 " + "1/1 " * 40 + "4/20", (42, 1)),
        ("19/20 15/20 11/20 6/20", (4, 1)),
        ("95/100 75/100 55/100 30/100", (4, 1)),
        ("19/20 4/20 1/1", (2, 1)),
        ("19/20 4/20 0/1", (2, 1)),
        ("20/20 0/20 1/1 0/0", (2, 1)),
        ("19/20 4/20 5/20", (3, 1)),
        ("19/20 4/20 y20/20", (2, 1)),
        ("19/20 4/20 3/20 =2", (4, 1)),
        ("19/20 4/20 5/5", None),
        ("19/20 4/20 2/2 3/3", None),
        ("19/20 4/20 18/20 0/1", None),
        ("19/20 4/20 " + "0/1 " * 30, (2, 1)),
        ("4/4 0/4 =1", None),
        ("19/20 y4/20", None),
        ("19/20 17/20 18/20 16/20", None),
    ],
)
def test_a_fall_stands_until_it_is_shown_to_be_over(history, expected):
    assert regression(history) == expected


@pytest.mark.parametrize(("revisions", "uses"), [(2, 20), (10, 20), (40, 5), (10, 100)])
def test_a_skill_that_does_not_change_is_seldom_flagged(revisions, uses):
    rng = random.Random(1)

    def counts():
        return f"{sum(rng.random() < 0.8 for _ in range(uses))}/{uses}"

    histories = (" ".join(counts() for _ in range(revisions)) for _ in range(200))
    assert sum(regression(one) is not None for one in histories) <= 20
