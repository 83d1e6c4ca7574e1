"""Kill or starve a command at each of its writes in turn, then check the promises."""

import functools
import itertools
import re
import shutil
import signal

import pytest

from tests.faults import NOT_REACHED
from tests.harness import FAULT_LAUNCHER, MARKER, read, write

OWN = {"notes/log.txt": "the skill wrote this", "node_modules/x.js": "a by-product"}
EDIT = "my edit"


@pytest.fixture
def attempt(bob):
    def ask(*arguments, **fault):
        code, *said = FAULT_LAUNCHER.run(bob.project, arguments=arguments, env=bob.env, **fault)
        return code, b"".join(said).decode()

    return ask


def interrupted(bob, attempt, *arguments, **fault):
    """Fail the command at each write, from the same home. Yield at each new state that leaves."""
    pristine = bob.home.with_name("pristine")
    shutil.copytree(bob.home, pristine, symlinks=True)
    seen = set()
    for step in itertools.count(1):
        code, said = attempt(*arguments, at=step, **fault)
        if code == NOT_REACHED:
            assert step > (20 if fault.get("can_exchange", True) else 7) and len(seen) > 5
            return
        if fault["fault"] == "kill":
            assert code == -signal.SIGKILL
        else:
            assert code == 0 or (code == 1 and "No space left" in said and "hint:" in said), said
        if (left := state(bob.home)) not in seen:
            seen.add(left)
            yield step
        shutil.rmtree(bob.home)
        shutil.copytree(pristine, bob.home, symlinks=True)


def state(home):
    """Many writes change nothing, such as making a folder that is there. Ids and times aside."""
    return frozenset(
        (plain(bytes(path)), path.lstat().st_mode, path.is_file() and plain(path.read_bytes()))
        for path in home.rglob("*")
    )


@functools.lru_cache(1024)  # most files are the same after every step
def plain(data):
    return re.sub(rb"[0-9a-f]{8,}|\d{4}-?\d\d-?\d\dT[\d:.]+", b"", data)


def published_part(folder):
    return {path: file for path, file in read(folder).items() if path not in OWN}


def assert_tidy(bob, attempt):
    assert attempt("status", "--check")[0] == 0
    assert [path.name for path in (bob.project / ".claude").iterdir()] == ["skills"]
    assert bob.git("status", "--porcelain", "-uall").split() == [
        *("??", "skillsync.lock", "??", "skillsync.toml")
    ]


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_first_install_leaves_each_skill_whole_or_absent(ann, bob, team, attempt, fault):
    sources = {name: ann.skill(name, files={"bin/run": "#!/bin/sh\n"}) for name in ("a", "b")}
    ann.run("publish", ann.home / "work")
    command = ("install", "--all", "--target", "claude")
    for step in interrupted(bob, attempt, *command, fault=fault):
        for copy in bob.project.glob(".claude/skills/[!.]*"):
            assert read(copy) == read(sources[copy.name]) and (copy / MARKER).exists(), step
        code, said = attempt(*command)
        assert code == 0, (step, said)
        assert all(read(bob.installed(name)) == read(sources[name]) for name in sources), step
        assert_tidy(bob, attempt)


@pytest.mark.parametrize(
    ("fault", "can_exchange"), [("kill", True), ("full", True), ("kill", False), ("full", False)]
)
def test_an_update_leaves_the_old_or_the_new_and_loses_no_work(
    ann, bob, team, attempt, fault, can_exchange
):
    ann.publish("a", "one", {"dropped.md": "old"})
    bob.run("install", "a", "--target", "claude")
    copy = write(bob.installed("a"), OWN | {"dropped.md": EDIT})
    old = published_part(copy)
    ann.publish("a", "two", {"dropped.md": None, "added.md": "new"})
    new = read(ann.home / "work/a")
    for step in interrupted(bob, attempt, "update", fault=fault, can_exchange=can_exchange):
        if can_exchange or copy.exists():
            assert published_part(copy) in (old, new), step
        code, said = attempt("update")
        assert code == 0, (step, said)
        assert published_part(copy) == new, step
        assert {path: (copy / path).read_text() for path in OWN} == OWN, step
        rescued = [path.read_text() for path in bob.data.glob("rescues/a-*/files/dropped.md")]
        assert set(rescued) == {EDIT}, step
        assert_tidy(bob, attempt)


def test_an_adoption_never_loses_the_personal_skill(ann, bob, team, attempt):
    ann.publish("a")
    bob.run("list")
    personal = read(write(bob.installed("a"), {"SKILL.md": "mine", "more/x.md": "also mine"}))
    for step in interrupted(bob, attempt, "install", "a", "--adopt", fault="kill"):
        assert read(bob.installed("a")) in (personal, read(ann.home / "work/a")), step
        assert attempt("install", "a", "--adopt")[0] == 0
        assert [read(path) for path in bob.data.glob("rescues/a-*/files")] == [personal], step
        assert read(bob.installed("a")) == read(ann.home / "work/a")


def test_a_killed_publish_of_a_conflicting_edit_loses_nothing(ann, bob, team, attempt):
    ann.publish("a", "one", {"list.txt": "old"})
    bob.run("install", "a", "--target", "claude")
    copy = write(bob.installed("a"), OWN)
    bob.run("edit", "a")
    write(copy, {"list.txt": EDIT})
    ann.publish("a", "one", {"list.txt": "theirs"})
    for step in interrupted(bob, attempt, "publish", "a", fault="kill"):
        code, said = attempt("publish", "a")
        assert code == 1 and "conflict" in said, (step, said)
        assert EDIT in (copy / "list.txt").read_text(), step
        assert published_part(copy).keys() == {"SKILL.md", "list.txt"}, step
        assert {path: (copy / path).read_text() for path in OWN} == OWN, step
