"""Installing the guard, and publishing through it."""

from pathlib import Path

from skillsync.registry.read.index import Index
from tests.harness import finish, skill_md, snapshot, write
from tests.registry.roles.world import email, grant

THEIRS = "#!/bin/sh\ncat > seen\ntest ! -e closed\n"


def test_an_earlier_hook_is_kept_and_restored(world):
    write(world.bare, {"hooks/pre-receive": THEIRS, "closed": ""})
    before = snapshot(world.bare)
    assert "Would guard" in world.run("guard", "install", world.bare, "--dry-run").out
    assert snapshot(world.bare) == before
    for _ in range(2):
        assert "Guarding the branch main" in world.run("guard", "install", world.bare).out
    made = world.work.commit({"team/fresh/SKILL.md": skill_md("fresh")})
    assert "needs an editor" in world.push("reader")
    assert not (world.bare / "seen").exists()
    assert "declined" in world.push("editor")
    assert (world.bare / "seen").read_text() == f"{world.base} {made} refs/heads/main\n"
    assert "Removed" in world.run("guard", "uninstall", world.bare).out
    assert "no guard" in world.run("guard", "uninstall", world.bare).out
    assert [hook.read_text() for hook in (world.bare / "hooks").iterdir()] == [THEIRS]


def test_a_branch_that_is_not_there_is_refused(world):
    ran = world.run("guard", "install", world.bare, "--branch", "mian")
    assert (ran.code, "has no branch mian" in ran.err) == (1, True)


def test_hooks_that_may_be_shared_are_left_alone(world):
    shared = (world.bare / "hooks").rename(world.folder / "shared")
    (world.bare / "hooks").symlink_to(shared)
    assert "others may share" in world.run("guard", "install", world.bare).err


def test_installing_warns_of_owners_without_a_login(world):
    assert not world.run("guard", "install", world.bare).err
    world.given({"registry.toml": grant(email("root"), "owner")})
    assert "no owner of the root has a login" in world.run("guard", "install", world.bare).err


def test_racing_publishers_all_land(world, machine):
    people = {name: machine(name) for name in ("owner", "root")} | {"editor": world.machine}
    racing = [
        one.start("publish", one.skill(f"by-{name}"), "--to", world.url(name), "--folder", "team")
        for name, one in people.items()
    ]
    for child in racing:
        finish(child)
    added = world.machine.git("diff", "--name-only", world.base, "main", cwd=world.bare)
    assert added.split() == [f"team/by-{name}/SKILL.md" for name in sorted(people)]


def test_the_index_keeps_up_even_when_no_push_needs_it(world):
    world.given({"README.md": "Newer\n"})
    world.work.commit({"README.md": "Newest\n"})
    assert not world.guard("root")
    assert Index(next(world.bare.glob("*.sqlite"))).tip()[1] == world.base


def test_a_push_that_lost_a_race_is_told_to_fetch(world):
    stale = world.base
    world.given({"README.md": "Newer\n"})
    assert "fetch first" in world.guard("root", old=stale)


def test_an_earlier_hook_still_finds_its_name_and_its_neighbours(world):
    hooks = {
        "dispatch": '#!/bin/sh\nexec "$(dirname "$0")/$(basename "$0").d/check"\n',
        "pre-receive": Path("dispatch"),
        "pre-receive.d/check": "#!/bin/sh\necho the freeze is on >&2\nexit 1\n",
    }
    write(world.bare / "hooks", hooks)
    assert world.run("guard", "install", world.bare, "--json").json["branch"] == "main"
    world.work.commit({"team/fresh/SKILL.md": skill_md("fresh")})
    assert "the freeze is on" in world.push("editor")
    world.run("guard", "uninstall", world.bare)
    assert (world.bare / "hooks/pre-receive").readlink() == Path("dispatch")
    assert not (world.bare / "hooks.before-skillsync").exists()
