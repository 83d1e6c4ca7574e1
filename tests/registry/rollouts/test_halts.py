"""A revision that stops, by its outcomes or by hand, and stays stopped."""

import pytest

from tests.harness import skill_md, write
from tests.servers import GitServer


def test_the_first_groups_outcomes_halt_a_revision_and_an_owner_can_release_it(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    bob.rate(5, 0)
    staged.revise("two")
    ann.rate(0, 4, "a@r2")
    assert ann.stages()[2] == "staged"
    staged.wait(3)
    assert bob.do("log", "a", "--json").json[0]["stage"] == "released"
    cy.rate(0, 3, "a@r2")
    assert (bob.synced(), cy.synced()) == (1, 1)
    why = "significantly worse than r1: it worked in 0 of 3 uses, against 5 of 5"
    for command in (["status"], ["log", "a"], ["rollout", "a"], ["rollout"], ["show", "a"]):
        assert why in bob.do(*command).out, command
    ann.install("a")
    assert ann.has() == 1
    ann.do("rollout", "a@r2", "--release")
    assert bob.synced() == 2


def test_a_first_group_with_harder_work_is_compared_with_itself(staged):
    tree = {"main:skills/a": [95, 5]}
    staged.ann.plant("bob@example.com/1", tree)
    staged.revise("two")
    staged.ann.plant("cy@example.com/1", {"main~:skills/a": [6, 6], "main:skills/a": [5, 5]})
    assert staged.ann.stages()[2] == "staged"
    staged.ann.plant("cy@example.com/1", {"main:skills/a": [5, 5]})
    assert staged.ann.stages()[2] == "halted"


def test_a_halt_stops_the_spread_and_takes_nothing_back(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.revise("two")
    assert cy.synced() == 2
    ann.do("rollout", "a@r2", "--halt", "--reason", "Odd\nreports")
    staged.wait(3)
    assert (bob.synced(), cy.synced()) == (1, 2)
    assert "r2 was halted by Ann <ann@example.com>: Odd reports" in cy.do("status").out
    assert "Already so" in ann.do("rollout", "a@r2", "--halt").out
    ann.do("rollout", "a@r2", "--release")
    assert bob.synced() == 2 and "halted" not in staged.settings()


def test_nothing_comes_due_on_a_machine_that_cannot_hear_of_a_halt(staged):
    staged.revise("two")
    staged.bob.do("sync")
    staged.wait(3)
    staged.bare.rename(away := staged.bare.with_name("away"))
    staged.bob.do("sync", code=1)
    assert staged.bob.has() == 1
    away.rename(staged.bare)
    assert staged.bob.synced() == 2


@pytest.mark.parametrize(
    "change",
    [
        ["access", "group", "remove", "canary", "cy@example.com"],
        ["rollout", "--first", "ann@example.com"],
        ["rollout", "--off"],
    ],
)
def test_a_halt_outlasts_the_first_group_and_the_rule(staged, change):
    ann, bob = staged.ann, staged.bob
    ann.do("access", "group", "add", "canary", "cy@example.com", "dee@example.com")
    ann.do("rollout", "--first", "canary")
    staged.revise("two")
    ann.plant("cy@example.com/1", {"main~:skills/a": [9, 0], "main:skills/a": [0, 9]})
    staged.wait(3)
    assert "a r2 stays halted" in ann.do(*change).err
    assert bob.synced() == 1 and bob.do("apply", "a").out.strip() == "one"
    assert "a r2 was halted: the first group finds it significantly" in ann.do("rollout").out
    ann.do("rollout", "a@r2", "--release")
    assert bob.synced() == 2


def test_whoever_builds_on_a_halted_revision_is_told(staged):
    ann = staged.ann
    staged.revise("two")
    ann.do("rollout", "a@r2", "--halt", "--reason", "Odd")
    said = ann.do("publish", ann.skill("a", "two and more"), "--replace").err
    assert "a r3 follows r2, which was halted" in said and "rollout a@r3 --halt" in said
    ann.do("rollout", "a@r3", "--halt")
    assert "c r4 follows r3" in ann.do("rename", "a", "c").err


def test_an_edit_of_the_revision_before_is_not_merged_with_a_halted_one(staged):
    ann, bob = staged.ann, staged.bob
    staged.revise("two")
    ann.do("rollout", "a@r2", "--halt")
    bob.do("edit", "a", "--target", "claude")
    write(bob.installed("a"), {"SKILL.md": skill_md("a", "one"), "notes.md": "Mine."})
    publish = ["publish", "a", "--include", "notes.md"]
    assert "would be merged with a r2, which was halted" in bob.do(*publish, code=1).err
    assert "follows r2" not in bob.do(*publish, "--replace").err
    assert (bob.has(), bob.body("a")) == (3, "one")


def test_a_command_without_the_network_takes_nothing_that_may_have_been_halted(staged):
    ann, bob = staged.ann, staged.bob
    with GitServer(staged.bare.parent) as host:
        staged.revise("two")
        bob.do("uninstall", "a")
        bob.join(host.url("team.git")).install("a")
    ann.do("rollout", "a@r2", "--halt")
    staged.wait(3)
    assert bob.do("apply", "a", "--offline").out.strip() == "one"
    bob.do("update", "--offline")
    assert bob.has() == 1
