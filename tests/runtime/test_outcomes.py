"""Which skills of a run are counted."""

from unittest import mock

import pytest

from skillsync.git.source import Source
from skillsync.registry.outcomes import ledger
from skillsync.runtime import process
from tests.runtime.kit import publish, refused, run, shell


def test_each_published_skill_that_ran_is_counted_once(here, team):
    publish(here, "echo", shell("cat"))
    publish(here, "strict", shell("cat") + '[input]\ntype = "string"\n')
    publish(here, "broken", shell("exit 1"))
    publish(here, "slow", shell("sleep 9"))
    publish(here, "absent", 'entry = ["no-such-program"]\n')
    publish(here, "both", 'steps = ["echo", "broken"]\n')

    def counts():
        return {
            name: tuple(one) for (name, _), one in ledger.load(Source(str(team))).counts().items()
        }

    refused(run, "strict", 1)
    refused(run, "slow", timeout=0.05)
    refused(run, "absent")
    assert run(str(here.home / "work/echo"), 1, consent=True) == 1
    finished = process.CompletedRun(b"1", "", 0, None)
    with (
        mock.patch.object(process, "run", side_effect=[finished, KeyboardInterrupt]),
        pytest.raises(KeyboardInterrupt),
    ):
        run("echo echo")
    assert counts() == {}

    run("echo echo", 1)
    refused(run, "echo strict", 1)
    refused(run, "both slow")
    assert counts() == {"echo": (3, 0), "broken": (0, 1), "both": (0, 1)}

    ledger.path(Source(str(team))).write_text("damaged")
    assert run("echo", 1) == 1
