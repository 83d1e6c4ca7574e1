"""Roll-outs with nobody watching: the daemon, the session hook, and turns at a Git host."""

import json
from unittest import mock

from skillsync.git.source import Source
from skillsync.registry.outcomes import background, ledger, turns
from skillsync.workspace.browse import inventory
from tests.harness import eventually
from tests.servers import GitServer


def test_the_daemon_takes_a_revision_when_its_delay_ends_and_reports_it(office):
    ann, bob = office.ann, office.bob
    ann.do("rollout", "--delay", "2s", "--first", "cy@example.com", "--inventory")
    bob.install("a")
    office.revise("two")
    due = int(ann.there("log", "-1", "--format=%ct")) + 2
    with bob.daemon():
        eventually(lambda: bob.has() == 2)
        assert (bob.installed("a") / "SKILL.md").stat().st_ctime >= due
        eventually(lambda: ann.holders() == {2: ["bob"]})
    assert "takes an inventory" in bob.daemon_log()


def test_the_session_hook_keeps_to_the_stages_reports_and_tells_the_person(staged):
    def session(person):
        return json.loads(person.run("session-start").out)

    staged.revise("two")
    assert "- a r1" in session(staged.bob)["hookSpecificOutput"]["additionalContext"]
    first = session(staged.cy)
    assert "- a r2" in first["hookSpecificOutput"]["additionalContext"]
    eventually(lambda: staged.ann.holders() == {1: ["bob"], 2: ["cy"]})
    told = [one.get("systemMessage", "") for one in (first, session(staged.cy))]
    assert "".join(told).count("takes an inventory") == 1


def test_only_news_that_a_roll_out_waits_for_goes_ahead_of_a_large_fleet(office):
    ann, bob, cy = office.ann, office.bob, office.cy
    ann.do("rollout", "--delay", "2d", "--first", "cy@example.com", "--inventory")
    office.push({"registry.toml": f"machines = 1000\n{office.settings()}"})
    with GitServer(office.bare.parent) as host:
        source = Source(host.url("team.git"))

        def is_due_after_a_pass(person):
            with mock.patch("skillsync.workspace.commands.sync._share_outcomes"):
                person.do("sync")
            with person.acting(), mock.patch.object(turns.random, "uniform", max):
                inventory.update_reports()
                assert ledger.load(source).is_waiting
                return background.is_due(source)

        for person in (bob, cy):
            person.join(source.location).install("a", "b")
            person.do("sync")
        office.revise("two")
        assert is_due_after_a_pass(cy)
        cy.rate(5, 0, "a@r1")
        for _ in range(3):
            cy.do("outcome", "a@r2", "--fail")
        assert "r2 is halted" in cy.do("status").out and is_due_after_a_pass(cy)
        ann.do("rollout", "a@r2", "--release")
        assert not is_due_after_a_pass(bob)
        with bob.acting(), ledger.editing(source) as mine:
            mine.turn = turns.Turn(1)  # he has no daemon, so nothing was running when it came
        bob.run("session-start")
        eventually(lambda: "bob" in ann.holders().get(2, ()))
        ann.do("yank", "a@r2", "--reason", "Leaks")
        assert is_due_after_a_pass(bob)
