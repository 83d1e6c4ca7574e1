"""The guard's rule for the results of evals."""

import pytest

from skillsync.support.errors import Error
from tests.registry.evals.results import record, result
from tests.registry.roles.world import PEOPLE, ZERO, author


def test_only_its_runner_may_write_a_result_and_only_a_well_formed_one(world):
    ran = result("prose", world.tree("team/prose"), run_by=author("reader"))

    def made(**how):
        return record(world.machine, world.work.path, ran, **how)

    good = made()
    assert [one for one in PEOPLE if not world.guard(one, ran.ref, new=good)] == ["reader"]
    assert [one for one in PEOPLE if not world.guard(one, ran.ref, good, ZERO)] == [
        "reader",
        "root",
    ]
    for bad, why in (
        (made(run_by=author("root")), "another skill, runner or set-up"),
        (made(transcript="x" * 9000), "at most 8 KiB"),
        (made(beside="transcript.txt"), "eval.json alone"),
        (made(parent=world.base), "no parent"),
        (ran.tree, "small commit"),
    ):
        with pytest.raises(Error, match=why):
            world.guard("reader", ran.ref, new=bad)
