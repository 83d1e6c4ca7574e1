"""Never lose work: edits, files that a skill saved, and unmanaged skills."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.harness import MARKER, read, skill_md, snapshot, write


@pytest.fixture
def copy(ann, bob, team):
    ann.publish("a", "one", {"docs/x.md": "x", "run.sh": "#!/bin/sh\n"})
    bob.run("install", "a", "--target", "claude")
    return bob.installed("a")


def rescued(machine):
    return [Path(one["path"]) for one in machine.json("rescue", "list")]


def test_status_sees_every_kind_of_change_and_install_undoes_it(ann, bob, copy):
    def same_size_and_time():
        before = (copy / "docs/x.md").stat()
        write(copy, {"docs/x.md": "y"})
        (copy / "docs/x.md").chmod(0o444)
        os.utime(copy / "docs/x.md", ns=(before.st_atime_ns, before.st_mtime_ns))

    for damage, state in [
        (same_size_and_time, "modified"),
        (lambda: shutil.rmtree(copy / "docs"), "modified"),
        (lambda: (copy / "run.sh").chmod(0o444), "modified"),
        (lambda: (copy / "SKILL.md").chmod(0o644), "modified"),
        (lambda: write(copy, {"docs/x.md": Path("../SKILL.md")}), "modified"),
        (lambda: (copy / "docs").chmod(0o555), "modified"),
        (lambda: copy.chmod(0o555), "modified"),
        (lambda: shutil.rmtree(copy), "missing"),
    ]:
        damage()
        before = snapshot(bob.home)
        assert [row["state"] for row in bob.json("status", "--check", code=1)] == [state]
        assert snapshot(bob.home) == before
        bob.run("install")
        assert read(copy) == read(ann.home / "work/a")
    assert len(rescued(bob)) == 2


def test_an_edit_is_rescued_restored_and_published(ann, bob, copy):
    write(copy, {"docs/x.md": "better"})
    assert "rescued docs/x.md" in bob.run("install").err
    assert (copy / "docs/x.md").read_text() == "x"
    bob.run("rescue", "restore", "a", "--to", "elsewhere")
    assert (bob.project / "elsewhere/docs/x.md").read_text() == "better"
    bob.run("rescue", "restore", "a")
    assert bob.json("publish", copy)[0]["revision"] == 2
    assert "rescued" not in bob.run("update").err
    assert (copy / "docs/x.md").read_text() == "better"


def test_restoring_rescues_newer_work_first(bob, copy):
    write(copy, {"docs/x.md": "first"})
    bob.run("install")
    write(copy, {"docs/x.md": "second"})
    bob.run("rescue", "restore", "a")
    assert {(path / "docs/x.md").read_text() for path in rescued(bob)} == {"first", "second"}


def test_files_that_we_did_not_write_are_carried_and_reported(ann, bob, copy):
    own = {"state.json": "{}", "docs/notes.md": "n", "node_modules/m/i.js": "m", "taken.md": "mine"}
    write(copy, own)
    (row,) = bob.json("status", "--check")
    assert row["foreign"] == ["docs/notes.md", "state.json", "taken.md"]
    ann.publish("a", "two", {"docs/x.md": None, "taken.md": "theirs"})
    said = bob.run("update").err
    assert "state.json" in said and "node_modules" not in said
    assert {path: (copy / path).read_text() for path in own} == own | {"taken.md": "theirs"}
    assert [(path / "taken.md").read_text() for path in rescued(bob)] == ["mine"]


def test_a_file_where_a_folder_now_goes_is_rescued_and_no_link_is_followed(ann, bob, copy):
    outside = write(bob.home / "outside", {"keep": "k"})
    shutil.rmtree(copy / "docs")
    write(copy, {"docs": outside, "new": "mine"})
    ann.publish("a", "two", {"new/file.md": "theirs"})
    bob.run("update")
    assert read(copy) == read(ann.home / "work/a") and os.listdir(outside) == ["keep"]
    (saved,) = rescued(bob)
    assert (saved / "new").read_text() == "mine" and (saved / "docs").readlink() == outside


def test_uninstall_rescues_what_the_skill_saved(bob, copy):
    write(copy, {"memory.db": "precious"})
    bob.run("uninstall", "a")
    assert not copy.exists()
    assert [(path / "memory.db").read_text() for path in rescued(bob)] == ["precious"]


def test_a_personal_skill_is_refused_untouched_until_adopted(ann, bob, team):
    ann.publish("a")
    ann.publish("b")
    personal = write(bob.installed("a"), {"SKILL.md": skill_md("a", "mine"), "extra": "e"})
    files, before = read(personal), snapshot(personal)
    assert "--adopt" in bob.run("install", "a", code=1).err
    assert not (bob.project / "skillsync.toml").exists()
    bob.run("install", "--all", code=1)
    bob.run("uninstall", "a")
    assert snapshot(personal) == before and bob.installed("b").is_dir()
    assert ".claude/skills/a/extra" in bob.git("status", "--porcelain", "-uall")
    bob.run("install", "a", "--adopt")
    assert read(personal) == read(ann.home / "work/a")
    bob.run("rescue", "restore", "a")
    assert read(personal) == files and not (personal / MARKER).exists()


def test_a_marker_counts_only_in_the_folder_of_its_name(bob, copy):
    mine = shutil.copytree(copy, copy.with_name("my-fork"))
    bob.run("install")
    bob.run("uninstall", "--all")
    assert (mine / "SKILL.md").exists()


def test_a_damaged_or_doctored_marker_never_costs_an_edit(bob, copy):
    marker = json.loads((copy / MARKER).read_text())
    write(copy, {MARKER: "{"})
    bob.run("install")
    assert json.loads((copy / MARKER).read_text()) == marker
    del marker["files"]["docs/x.md"]
    write(copy, {MARKER: json.dumps(marker), "docs/x.md": "edit"})
    bob.run("status", "--check", code=1)
    assert "--adopt" in bob.run("install", code=1).err
    bob.run("install", "--adopt")
    assert [(path / "docs/x.md").read_text() for path in rescued(bob)] == ["edit"]


def test_thirty_personal_skills_reach_a_second_laptop(machine, tmp_path):
    first, second = machine("ann"), machine("bob")
    own = first.home / ".claude/skills"
    for number in range(30):
        write(own / f"s{number}", {"SKILL.md": skill_md(f"s{number}")})
    write(own / "s0", {".env": "KEY=1", ".gitignore": "*.log\n", "run.log": "kept"})
    write(own / "s1", {"SKILL.md": "\ufeff" + skill_md("s1")})
    first.run("publish", own)
    first.run("install", "-g", "--all")
    assert (own / "s0/.env").exists() and (own / "s0/run.log").exists()
    first.run("registry", "move", "personal", tmp_path / "shared.git")
    second.run("registry", "add", "mine", tmp_path / "shared.git")
    second.run("install", "-g", "--all")
    for laptop in (first, second):
        assert len({row["name"] for row in laptop.json("status", "-g", "--check")}) == 30
    assert not (second.home / ".claude/skills/s0/.env").exists()


def test_on_edit_keep_leaves_an_edit_until_it_is_published(ann, bob, copy):
    manifest = bob.project / "skillsync.toml"
    manifest.write_text('on_edit = "keep"\n' + manifest.read_text())
    write(copy, {"docs/x.md": "tended"})
    assert "leaves it alone" in bob.run("update").err
    bob.run("install", "--frozen", code=1)
    assert (copy / "docs/x.md").read_text() == "tended"
    bob.run("publish", copy)
    bob.run("update")
    assert bob.json("status", "--check")[0]["revision"] == 2 and rescued(bob) == []
