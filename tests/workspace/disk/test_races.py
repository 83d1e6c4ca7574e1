"""Writers and readers that do not wait their turn."""

import os
import threading

import pytest

from skillsync.workspace.disk import syscalls
from skillsync.workspace.disk.staging import Staging
from tests.harness import finish, read, skill_md, write


def test_installs_at_once_all_reach_the_manifest_and_the_lock(ann, bob, team):
    names = ["a", "b", "c", "d"]
    for name in names:
        ann.skill(name)
    ann.run("publish", ann.home / "work")
    for child in [bob.start("install", name) for name in names]:
        finish(child)
    assert list(bob.locked()) == names
    assert len(bob.json("status", "--check")) == 8


def test_a_reader_never_finds_a_skill_missing_or_mixed(ann, bob, team):
    for body in ("one", "two"):
        ann.publish("a", body, {"data": body})
    bob.run("install", "a", "--target", "claude")
    write(bob.installed("a"), {"saved": "by the skill"})
    seen, done = set(), threading.Event()

    def keep_reading():
        while not done.wait(0.0001):
            try:
                seen.update((bob.installed("a") / name).read_text() for name in ("data", "saved"))
            except FileNotFoundError:
                seen.add(None)

    reader = threading.Thread(target=keep_reading)
    reader.start()
    try:
        for which in ("r1", "r2") * 3:
            bob.run("install", f"a@{which}")
    finally:
        done.set()
        reader.join()
    assert seen == {"one", "two", "by the skill"}


@pytest.fixture
def staging(ann, team, monkeypatch):
    ann.publish("a")
    ann.run("install", "a", "--target", "claude")
    monkeypatch.setenv("SKILLSYNC_DATA_DIR", str(ann.data))
    staging = Staging(ann.installed("a").parent, ann.project)
    write(ann.project / staging.scratch("a"), {"SKILL.md": "new"})
    return staging


def test_writes_that_race_the_swap_are_rescued_or_carried(ann, staging, monkeypatch):
    def exchange(destination, staged, real=syscalls.exchange):
        write(destination, {"SKILL.md": "a late edit", "late.txt": "a late file"})
        return real(destination, staged)

    monkeypatch.setattr(syscalls, "exchange", exchange)
    staging.put("a")
    assert read(ann.installed("a")) == {
        "SKILL.md": (b"new", False),
        "late.txt": (b"a late file", False),
    }
    assert [(one.content / "SKILL.md").read_text() for one in staging.rescues] == ["a late edit"]


def test_a_file_that_a_skill_holds_open_still_takes_its_writes(ann, staging):
    with open(ann.installed("a") / "log", "w") as log:
        staging.put("a")
        log.write("after the swap")
    assert (ann.installed("a") / "log").read_text() == "after the swap"
    assert staging.rescues == []


def test_a_folder_that_appears_during_an_install_is_not_overwritten(ann, staging):
    write(ann.project / staging.scratch("b"), {"SKILL.md": skill_md("b")})
    write(ann.installed("b"), {"SKILL.md": "personal"})
    with pytest.raises(OSError):
        staging.put_new("b")
    assert os.listdir(ann.installed("b")) == ["SKILL.md"]
    assert (ann.installed("b") / "SKILL.md").read_text() == "personal"
