"""`check` on a pull request."""

from tests.harness import skill_md
from tests.registry.roles.world import POLICY, SCRIPT, author, email, grant


def check(world, *args, cwd=None):
    return world.run("check", "--base", world.base, *args, cwd=cwd or world.work.path)


def test_each_role_may_come_from_a_different_approver(world):
    world.work.commit({"team/prose/run.sh": SCRIPT, "other/theirs/more.md": "\n"})
    asked = ("--as", "reader", "--approved-by", "@owner", "--json")
    refused = check(world, *asked)
    assert (refused.code, refused.json["allowed"], len(refused.json["reasons"])) == (1, False, 1)
    needs = [(one["role"], one["folder"]) for one in refused.json["needs"]]
    assert needs == [("editor", "other/theirs"), ("owner", "team/prose")]
    assert check(world, *asked, "--approved-by", email("member")).code == 0


def test_without_a_person_it_says_that_the_author_is_a_claim(world):
    world.work.commit({"team/prose/run.sh": SCRIPT}, author=author("editor"))
    ran = check(world)
    assert ran.code == 1
    assert "only what the commit claims" in ran.err


def test_a_base_that_has_moved_on_supplies_the_policy_and_the_scripts(world):
    fork = world.base
    promoted = POLICY + grant(email("none"), "owner", "team")
    world.given({"team/prose/run.sh": SCRIPT, "README.md": "Newer\n", "registry.toml": promoted})
    world.work.git("reset", "-q", "--hard", fork)
    world.work.commit({"team/prose/more.md": "\n"})
    assert "has scripts" in world.check("editor")
    assert not world.check("none")
    world.work.commit({"README.md": "Mine\n"})
    ran = check(world, "--as", "root")
    assert (ran.code, "conflicts" in ran.err) == (1, True)


def test_missing_history_is_never_a_pass(world):
    world.work.commit({"team/mine/SKILL.md": skill_md("gone")})
    shallow = world.folder / "shallow"
    world.machine.git("clone", "-q", "--depth=2", world.work.path.as_uri(), shallow)
    ran = check(world, "--as", "editor", cwd=shallow)
    assert (ran.code, "shallow" in ran.err) == (1, True)
    assert "not a commit here" in world.run("check", "--base", "nowhere", cwd=shallow).err
