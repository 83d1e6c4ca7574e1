"""No push may leave a registry without an owner who can push."""

import pytest

from skillsync.support.errors import Error
from tests.harness import skill_md
from tests.registry.roles.world import LOGINS, POLICY, email, grant

ROOT = grant(email("root"), "owner")
WITHOUT = POLICY.replace(ROOT, "")
FRESH = {"team/fresh/SKILL.md": skill_md("fresh")}


@pytest.mark.parametrize(
    ("policy", "last"),
    [
        (None, "owner"),
        (WITHOUT, "owner"),
        (f"{WITHOUT}{grant('group:empty', 'owner')}[groups.empty]\n", "owner"),
        (POLICY.replace('["root"]', '["rot"]'), "login"),
        (WITHOUT + grant("heir@example.com", "owner"), "login"),
    ],
)
def test_the_last_owner_of_the_root_stays(world, policy, last):
    world.work.commit({"registry.toml": policy})
    for said in (world.guard("root"), world.check("root")):
        assert f"the last {last} of" in said


def test_handing_over(world):
    world.work.commit({"registry.toml": POLICY + grant("group:writers", "owner")})
    world.work.commit({"registry.toml": WITHOUT + grant("group:writers", "owner")})
    assert not world.guard("root")
    world.work.commit(FRESH)
    assert "root@example.com has no role" in world.guard("root")


def test_the_first_grant_must_make_its_pusher_an_owner(world):
    world.given({"registry.toml": None})
    world.work.commit(FRESH)
    assert not world.guard(None)
    world.work.commit({"registry.toml": ROOT})
    for said in (world.guard("root"), world.check("root"), world.guard(None)):
        assert "the first grant must make" in said
    assert not world.guard(email("root"))
    world.work.git("reset", "-q", "--hard", world.base)
    world.work.commit({"registry.toml": LOGINS + ROOT})
    assert not world.guard("root")


@pytest.mark.parametrize(
    "policy", ["[[", "format = 99", POLICY.replace("[[grants]]", "[[grant]]"), b"\xff\x00\xc3"]
)
def test_an_unreadable_policy_does_not_get_in(world, policy):
    world.work.commit({"registry.toml": policy})
    with pytest.raises(Error, match=r"registry\.toml"):
        world.guard("root")


def test_an_unreadable_policy_refuses_everything_until_it_is_mended_on_the_server(world):
    world.given({"registry.toml": "[["})
    world.work.commit({"registry.toml": POLICY})
    assert "registry.toml in skills is damaged" in world.push("root")
    world.plant()
    world.work.commit(FRESH)
    assert not world.guard("editor")


@pytest.mark.parametrize("intact", [0, 4096])
def test_a_damaged_index_changes_no_verdict(world, intact):
    (index,) = world.bare.glob("*.sqlite")
    whole = index.read_bytes()
    index.write_bytes(whole[:intact].ljust(len(whole), b"\xaa"))
    world.work.commit({"team/mine/SKILL.md": skill_md("gone")})
    assert "belongs to other/gone" in world.guard("editor")
