"""Who may steer a roll-out or retire a skill, and what the guard says of dates and pushers."""

import time

import pytest

from tests.harness import skill_md
from tests.registry.roles.world import PEOPLE, POLICY, author

RULE = '\n[[rollouts]]\nfolder = "team"\ndelay = "2d"\nfirst = ["group:writers"]\n'


def entry(key, name, tree):
    return f'\n[[{key}]]\nname = "{name}"\ntree = "{tree}"\nreason = "Why"\n'


@pytest.mark.parametrize(
    ("key", "place", "lowest"),
    [
        ("rollouts", "team", "owner"),
        ("rollouts", ".", "root"),
        ("released", "team/prose", "owner"),
        ("halted", "team/prose", "owner"),
        ("released", "other/theirs", "root"),
        ("deprecated", "team/prose", "editor"),
        ("deprecated", "team/tool", "owner"),
    ],
)
def test_each_entry_needs_its_role(world, key, place, lowest):
    if key == "rollouts":
        added = RULE.replace("team", place)
    else:
        added = entry(key, place.split("/")[1], world.tree(place))
    world.work.commit({"registry.toml": POLICY + added})
    assert [one for one in PEOPLE if not world.guard(one)] == [*PEOPLE[PEOPLE.index(lowest) :]]


def test_no_change_may_break_a_rule(world):
    world.given({"registry.toml": POLICY + RULE})
    ran = world.command("root", "access", "group", "remove", "writers")
    assert ran.code == 1 and "writers is the first group of a roll-out rule" in ran.err
    assert (
        "needs an owner of team/"
        in world.command("editor", "rollout", "--off", "--folder", "team").err
    )
    world.work.commit({"registry.toml": POLICY + RULE.replace("writers", "gone")})
    assert "`rollouts.first` names group:gone" in world.guard("root")


def test_a_mistyped_member_of_a_first_group_is_pointed_out(world):
    first = ["--first", "reader@example.com", "reader@example.con"]
    said = world.command("root", "rollout", "--delay", "2d", *first).err
    assert said.count("has no role") == 1 and "example.con has no role" in said


def test_only_an_owner_moves_a_skill_away_from_its_rule(world):
    world.given({"registry.toml": POLICY + RULE.replace('"team"', '"team/prose"')})
    world.work.git("mv", "team/prose", "team/moved")
    world.work.commit({})
    assert "moving prose away from its roll-out rule" in world.guard("editor")
    assert world.guard("owner") == ""


def test_an_owner_of_the_root_can_delete_the_report_of_a_machine_that_is_gone(world):
    ref = "refs/skillsync/outcomes/reader@example.com/1"
    assert world.push("reader", f"HEAD:{ref}") == ""
    assert "only reader@example.com" in world.push("owner", f":{ref}")
    assert "only reader@example.com" in world.push("root", f"+HEAD~:{ref}")
    assert world.push("root", f":{ref}") == ""


@pytest.mark.parametrize(
    ("place", "hours", "is_refused"),
    [
        ("team/prose", -1, True),
        ("team/prose", 1, True),
        ("team/prose", -0.1, False),
        ("other/theirs", -99, False),
    ],
)
def test_the_guard_refuses_a_date_that_would_change_a_delay(world, place, hours, is_refused):
    world.given({"registry.toml": POLICY + RULE})
    world.machine.env["GIT_AUTHOR_DATE"] = "2020-01-01T00:00:00Z"
    world.machine.env["GIT_COMMITTER_DATE"] = f"{time.time() + hours * 3600:.0f} +0000"
    world.work.commit({f"{place}/notes.md": "More."})
    assert ("git rebase --force-rebase" in world.guard("root")) == is_refused


def test_the_log_names_a_pusher_who_is_not_the_author(world):
    world.work.commit({"team/prose/SKILL.md": skill_md("prose", "Mine.")})
    forged = "Trust me\n\nSkillsync-Pushed-By: root@example.com"
    world.work.commit({"team/prose/SKILL.md": skill_md("prose", "Forged.")}, forged, author("root"))
    assert world.push("editor") == ""
    notes = "refs/notes/skillsync-pushers"
    assert "no rule allows this ref" in world.push("root", f"+HEAD:{notes}")
    shown = world.machine.git("log", "-1", f"--notes={notes}", "--format=%N", cwd=world.bare)
    assert shown == "editor@example.com"
    log = world.command("reader", "log", "prose", "--json").json
    assert [one["pushed_by"] for one in log] == ["editor@example.com", None, None, None]
    assert "Pushed by editor@example.com\n    Trust me\n" in world.run("log", "prose").out
