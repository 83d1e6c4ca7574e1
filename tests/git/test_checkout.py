"""Publishing to a repository that has its branch checked out."""

from pathlib import Path

import pytest

from tests.harness import read, skill_md, snapshot, write


@pytest.fixture
def work(repo):
    files = {"skills/a/SKILL.md": skill_md("a"), "skills/a/old.txt": "Old", "README": "Read me"}
    repo.commit(files | {".gitignore": "*.log\n"})
    return repo


def publish(ann, work, code=0):
    folder = ann.skill("a", "Two", {"new.log": "New", "docs/more.md": "More"})
    return ann.run("publish", folder, "--to", work, code=code)


def test_the_first_publish_fills_an_empty_checkout(ann, repo):
    ann.run("publish", ann.skill("a"), "--to", repo)
    assert read(repo.path / "skills/a") == read(ann.skill("a"))
    assert repo.git("status", "--porcelain") == ""


def test_the_files_follow_and_unrelated_work_stays(ann, work):
    write(work.path, {"README": "Staged", "skills/a/notes": "Untracked"})
    work.git("add", "README")
    # Of another length, since Git's stat cache counts only whole seconds.
    write(work.path, {"README": "Edited again"})
    publish(ann, work)
    assert work.git("status", "--porcelain").splitlines() == ["MM README", "?? skills/a/notes"]
    assert (work.path / "README").read_text() == "Edited again"
    assert not (work.path / "skills/a/old.txt").exists()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("SKILL.md", "Edited"),
        ("old.txt", "Edited, and about to be dropped"),
        ("old.txt", 0o755),
        ("new.log", "Ignored"),
        ("new.log", Path("elsewhere")),
        ("new.log/inner", "In a folder where a file goes"),
        ("docs", "A file where a folder goes"),
    ],
)
def test_work_that_would_be_overwritten_stops_the_publish(ann, work, path, content):
    folder, head = work.path / "skills/a", work.git("rev-parse", "HEAD")
    (folder / path).chmod(content) if content == 0o755 else write(folder, {path: content})
    before = snapshot(folder)
    assert f"uncommitted work in {work}: skills/a/{path}" in publish(ann, work, code=1).err
    assert (snapshot(folder), work.git("rev-parse", "HEAD")) == (before, head)


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_an_edit_made_in_the_checkout_can_itself_be_published(ann, work, autocrlf):
    work.git("config", "core.autocrlf", autocrlf)
    edits = {"SKILL.md": skill_md("a", "Two\r"), "old.txt": None, "run": "#!/bin/sh\n"}
    folder = write(work.path / "skills/a", edits)
    before = read(folder)
    assert ann.json("publish", folder, "--to", work)[0]["revision"] == 2
    assert (read(folder), work.git("status", "--porcelain")) == (before, "")


def test_a_dry_run_foresees_the_refusal(ann, work):
    write(work.path, {"skills/a/SKILL.md": "Edited"})
    ran = ann.run("publish", ann.skill("a", "Two"), "--to", work, "--dry-run", code=1)
    assert "uncommitted work" in ran.err


def test_a_detached_head_is_not_pushed_to_a_branch(ann, work):
    main = work.git("rev-parse", "main")
    work.git("checkout", "-q", "--detach")
    work.commit({"experiment": "Not for main"})
    assert "detached HEAD" in publish(ann, work, code=1).err
    assert work.git("rev-parse", "main") == main


def test_a_retry_updates_the_files_that_a_killed_publish_did_not(ann, work):
    hook = f'#!/bin/sh\nrm "$0"\nkill -9 "$(cat {ann.home}/pid)"\n'
    write(work.path, {".git/hooks/post-receive": hook})
    child = ann.start("publish", ann.skill("a", "Two"), "--to", work)
    (ann.home / "pid").write_text(str(child.pid))
    child.communicate()
    assert work.git("status", "--porcelain") != ""
    assert ann.json("publish", ann.skill("a", "Two"), "--to", work)[0]["action"] == "unchanged"
    assert work.git("status", "--porcelain") == ""
