"""Editing an installed copy, and publishing it."""

import shutil
from pathlib import Path

import pytest

from tests.harness import read, skill_md, snapshot, write
from tests.workspace.scenes import configure, status, sync

LINES = "1\n2\n3\n4\n5\n"


@pytest.fixture
def copy(ann, bob, team):
    ann.publish("a", "one", {"list.txt": LINES})
    bob.run("install", "a", "--target", "claude", "--target", "agents")
    return bob.installed("a")


def published(person, team):
    listed = person.git("ls-tree", "-r", "--name-only", "HEAD:skills/a", cwd=team).split()
    return {path: person.git("show", f"HEAD:skills/a/{path}", cwd=team) for path in listed}


def test_an_edit_is_merged_and_published_without_saved_files(ann, bob, team, copy):
    write(copy, {"log.txt": "saved", "wanted.txt": "saved"})
    assert bob.run("edit", "a").out == f"{copy}\n"
    write(copy, {"list.txt": LINES.replace("1", "bob"), "new.md": "new"})
    ann.publish("a", "two", {"list.txt": LINES.replace("5", "ann")})
    sync(bob)
    assert (bob.body("a"), bob.body("a", ".agents")) == ("one", "two")
    before = snapshot(bob.project, team)
    bob.run("publish", "a", "--include", "new.md", "--dry-run")
    assert snapshot(bob.project, team) == before
    [row] = bob.json("publish", "a", "--include", "wanted.txt", "--include", "new.md")
    assert (row["revision"], row["left_out"]) == (3, ["log.txt"])
    files = published(bob, team)
    assert files.keys() == {"SKILL.md", "list.txt", "new.md", "wanted.txt"}
    assert files["list.txt"] == "bob\n2\n3\n4\nann"
    assert read(copy) == read(bob.installed("a", ".agents")) | {"log.txt": (b"saved", False)}
    assert status(bob)["a"]["ahead"] and bob.json("rescue", "list") == []


def test_a_conflict_is_shown_and_settling_it_keeps_their_other_changes(ann, bob, team, copy):
    write(copy, {"notes/log.txt": "saved"})
    bob.run("edit", "a")
    write(copy, {"SKILL.md": skill_md("a", "mine")})
    ann.publish("a", "theirs", {"notes/guide.md": "guide"})
    assert "<<<<<<< your edit" in bob.run("publish", "a", code=1).err
    assert "conflict markers" in bob.run("publish", "a", code=1).err
    write(copy, {"SKILL.md": skill_md("a", "both")})
    bob.run("publish", "a")
    assert published(bob, team).keys() == {"SKILL.md", "list.txt", "notes/guide.md"}
    assert bob.body("a", ".agents") == "both" and (copy / "notes/log.txt").exists()


def test_a_discarded_edit_comes_back_in_its_own_workspace(bob, team, copy):
    other = bob.installed("a", ".agents")
    assert bob.json("edit", "a", "--target", "agents")["location"] == str(other)
    write(other, {"SKILL.md": skill_md("a", "mine"), "more/new.md": "new"})
    bob.run("edit", "a", "--discard")
    assert read(other) == read(copy)
    bob.run("install", "-g", "a")
    assert "no rescued edit" in bob.run("edit", "-g", "a", "--rescued", code=1).err
    bob.run("edit", "a", "--rescued")
    bob.run("publish", "--changed", "--include", "more")
    assert bob.body("a") == "mine" and published(bob, team)["more/new.md"] == "new"


def test_a_vendored_copy_goes_back_to_the_lock(bob, team, copy):
    configure(bob, "vendor = true")
    bob.run("edit", "a")
    write(copy, {"list.txt": "mine"})
    assert "skillsync update a" in bob.run("publish", "a").err
    assert published(bob, team)["list.txt"] == "mine" and status(bob)["a"]["revision"] == 1


def test_a_kept_edit_is_left_alone_until_it_is_published(ann, bob, copy):
    configure(bob, 'on_edit = "keep"')
    write(copy, {"list.txt": "mine"})
    ann.publish("a", "two")
    assert "leaves it alone" in sync(bob).err and bob.body("a") == "one"
    bob.run("publish", "--changed")
    assert (bob.body("a"), (copy / "list.txt").read_text()) == ("two", "mine")
    assert status(bob)["a"]["revision"] == 3


def test_the_users_own_pinned_copy_is_published_and_keeps_its_pin(ann, team):
    ann.publish("a", "one")
    ann.run("install", "-g", "a@r1", "--target", "claude")
    copy = ann.home / ".claude/skills/a"
    ann.run("edit", "-g", "a")
    write(copy, {"SKILL.md": skill_md("a", "mine")})
    assert "a@latest -g" in ann.run("publish", "-g", "a").err
    assert "mine" in published(ann, team)["SKILL.md"]
    assert (copy / "SKILL.md").read_text() == skill_md("a", "one")


def test_files_that_were_committed_despite_the_ignore_rules_stay_published(ann, repo):
    shipped = {"SKILL.md": skill_md("a"), ".gitignore": "dist/\n", "dist/app.txt": "built"}
    repo.commit({f"a/{path}": text for path, text in shipped.items()})
    ann.run("install", "a", "--from", repo)
    ann.run("edit", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", "better"), "dist/local.txt": "mine"})
    ann.run("publish", "a", "--to", repo)
    assert read(repo.path / "a").keys() == shipped.keys()
    assert "better" in (repo.path / "a/SKILL.md").read_text()


def test_a_name_means_the_copy_that_is_edited_and_never_silently_a_folder(ann, team):
    ann.publish("a")
    ann.run("install", "a")
    ann.run("install", "-g", "a")
    copy = write(Path(ann.run("edit", "-g", "a").out.strip()), {"SKILL.md": skill_md("a", "two")})
    write(ann.project, {"a/SKILL.md": skill_md("a", "an old folder")})
    assert str(copy) in ann.run("publish", "a", code=1).err
    assert ann.json("publish", "./a", "--dry-run")[0]["action"] == "updated"
    shutil.rmtree(ann.project / "a")
    ann.run("yank", "a@r1", "--reason", "Leaks")
    assert "starts from a withdrawn revision" in ann.run("publish", "a").err
    assert "two" in ann.run("show", "a").out
