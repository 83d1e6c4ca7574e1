"""`lstat` spares reading a copy only while nothing in it has changed."""

import json
import mmap
import os
import shutil
import subprocess
import sys
import time
from random import Random

import pytest

from skillsync.skill import marker
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.state.location import Workspace
from tests.harness import AS_USER, MARKER, read, snapshot

DATA = "assets/data.bin"
FILES = {DATA: Random(1).randbytes(1 << 20), "notes.md": "as published"}
# Runs the command line, and names each file that it opens.
SPY = """
import sys
from skillsync.cli.main import run
sys.addaudithook(lambda event, args: event == "open" and print("opened", args[0], file=sys.stderr))
run(sys.argv[1:])
"""


@pytest.fixture
def copy(ann, bob, team):
    ann.publish("a", files=FILES)
    bob.run("install", "a", "--target", "claude")
    return bob.installed("a")


def reads_data(machine, *arguments):
    command = [*AS_USER, sys.executable, "-c", SPY, *arguments]
    done = subprocess.run(
        command, cwd=machine.project, env=machine.env, capture_output=True, text=True, check=True
    )
    return f"/a/{DATA}" in done.stderr


def stored(machine):
    (file,) = machine.cache.glob("copies/*.json")
    return file


def overwrite(file):
    """Change a file's content, and put back its size, mode and times."""
    before = file.stat()
    file.chmod(0o644)
    file.write_bytes(b"x" * before.st_size)
    file.chmod(before.st_mode)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_a_check_reads_a_copy_that_has_not_changed(bob, copy):
    before = snapshot(bob.home)
    assert not reads_data(bob, "install")
    assert not reads_data(bob, "status")
    assert snapshot(bob.home) == before
    assert not reads_data(bob, "sync")
    assert reads_data(bob, "status", "--check")
    assert stored(bob).parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda copy: overwrite(copy / "notes.md"),
        lambda copy: (copy / "notes.md").chmod(0o555),
        lambda copy: (copy / "assets").chmod(0o500),
        lambda copy: (copy / DATA).unlink(),
        lambda copy: shutil.rmtree(copy / "assets"),
    ],
    ids=["content", "file mode", "folder mode", "file gone", "folder gone"],
)
def test_a_change_just_after_the_install_is_seen_and_repaired(ann, bob, copy, change):
    change(copy)
    assert bob.json("status")[0]["state"] == "modified"
    assert "Repaired a" in bob.run("install").out
    assert read(copy) == read(ann.home / "work/a")


def test_a_new_file_and_a_damaged_marker_are_seen(bob, copy):
    (copy / "assets/mine.txt").write_text("saved by the skill")
    assert "not from the skill: assets/mine.txt" in bob.run("status").out
    overwrite(copy / MARKER)
    assert f"{MARKER} is damaged" in bob.run("status").out


def test_an_update_rescues_an_edit_that_kept_the_size_and_times(ann, bob, copy):
    ann.publish("a", "Changed.", FILES)
    overwrite(copy / "notes.md")
    assert "rescued notes.md" in bob.run("update").err


def test_a_writable_copy_is_always_read_since_a_mapped_write_may_change_no_time(bob, copy):
    file = bob.project / "skillsync.toml"
    file.write_text(f'on_edit = "keep"\n{file.read_text()}')
    shutil.rmtree(copy)
    bob.run("install")
    assert reads_data(bob, "install")
    with (copy / "notes.md").open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[:2] = mapped[:2].upper()
    assert bob.json("status")[0]["state"] == "modified"


def test_nothing_is_known_after_a_restart_until_it_has_been_read_once(bob, copy):
    content = json.loads(stored(bob).read_text())
    stored(bob).write_text(json.dumps(content | {"booted": content["booted"] - 60}))
    assert reads_data(bob, "install")
    time.sleep(2.1)  # the coarsest tick of a disk's clock
    assert reads_data(bob, "install")
    assert not reads_data(bob, "install")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:200],
        lambda text: text.replace('"skills/a", 1', '"skills/a", 2'),
        lambda text: text.replace('"copies": {', '"copies": 3, "other": {'),
        lambda text: text.replace("[[", "[").replace(": [", ": [7, ", 1),
    ],
)
def test_a_damaged_list_only_costs_a_reading(bob, copy, damage):
    stored(bob).write_text(damage(stored(bob).read_text()))
    assert reads_data(bob, "status")
    assert "Nothing to do" in bob.run("install").out


def test_a_copy_is_not_remembered_within_a_tick_of_its_last_change(bob, copy, monkeypatch):
    monkeypatch.setenv("SKILLSYNC_CACHE_DIR", str(bob.home / "other-cache"))
    place = Workspace(bob.project, False, None)
    changed = max(path.lstat().st_ctime_ns for path in (copy, *copy.rglob("*")))
    for seconds_later, is_known in ((1, False), (3, True)):
        monkeypatch.setattr(time, "time_ns", lambda now=changed + seconds_later * 10**9: now)
        known = KnownCopies(place)
        known.take_survey(str(copy), marker.read(copy, "a"), writable=False)
        known.save(is_idle=False)
        assert (KnownCopies(place).recall(str(copy)) is not None) == is_known
