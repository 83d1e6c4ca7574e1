"""The guard's rule for each ref."""

import pytest

from skillsync.support.errors import Error
from tests.registry.roles.world import PEOPLE, SCRIPT, ZERO, author

PROPOSAL = "refs/heads/proposals/one"
PROFILES = "refs/heads/skillsync/agents"


@pytest.mark.parametrize(
    ("ref", "allowed"),
    [
        (PROPOSAL, PEOPLE[1:]),
        ("refs/for/main/topic", PEOPLE[1:]),
        ("refs/tags/v1", ("root",)),
        ("refs/skillsync/outcomes/reader@example.com/laptop", ("reader",)),
        ("refs/skillsync/outcomes/none@example.com/laptop", ()),
        ("refs/heads/feature", ()),
        ("refs/replace/1234", ()),
        ("refs/pull/1/head", ()),
    ],
)
def test_who_may_create(world, ref, allowed):
    new = world.work.commit({"team/prose/run.sh": SCRIPT})
    assert tuple(p for p in (None, *PEOPLE) if not world.guard(p, ref, new=new)) == allowed


def test_who_may_delete_a_proposal(world):
    old = world.work.commit({"team/prose/run.sh": SCRIPT}, author=author("reader"))
    allowed = [person for person in PEOPLE if not world.guard(person, PROPOSAL, old, ZERO)]
    assert allowed == ["reader", "owner", "root"]


def test_an_owner_of_the_root_may_delete_an_unreadable_proposal(world):
    assert not world.guard("root", PROPOSAL, world.work.commit({"registry.toml": "[["}), ZERO)


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("agents/helper/profile.toml", ["editor", "root"]),
        ("agents/another/profile.toml", ["root"]),
        ("stray.txt", ["root"]),
    ],
)
def test_who_may_change_a_profile(world, path, allowed):
    world.work.git("switch", "-q", "--orphan", "profiles")
    world.work.commit({path: "\n"})
    assert [person for person in PEOPLE if not world.guard(person, PROFILES)] == allowed


def test_nobody_deletes_or_rewrites_the_branch(world):
    assert "cannot be deleted" in world.push("root", ":main")
    world.work.git("reset", "-q", "--hard", "HEAD~")
    assert "first-parent chain" in world.push("root", "+HEAD:main")
    world.work.commit({"README.md": "Other\n"})
    world.work.git("merge", "-q", world.base)
    assert "first-parent chain" in world.push("root")
    assert world.tip() == world.base


def test_a_renamed_branch_does_not_open_the_registry(world):
    world.machine.git("branch", "-m", "main", "trunk", cwd=world.bare)
    with pytest.raises(Error, match="has no branch main"):
        world.guard("none", "refs/tags/v1")
