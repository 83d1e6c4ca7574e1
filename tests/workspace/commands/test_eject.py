"""Eject leaves plain files, and nothing takes them back."""

import shutil
import signal

from tests.faults import NOT_REACHED
from tests.harness import FAULT_LAUNCHER, MARKER, eventually, read, skill_md, snapshot, write
from tests.workspace.scenes import configure, install, revise


def is_plain(target):
    found = [path for path in target.rglob("*") if path.is_file()]
    return all(path.name != MARKER and path.stat().st_mode & 0o200 for path in found)


def test_everything_stays_but_the_management(ann, repo):
    repo.commit({"skills/tidy/scripts/go.sh": "#!/bin/sh\n"})
    revise(repo, "one", "tidy", "lint", "gone", "worn")
    target = write(ann.project / ".claude/skills", {".gitignore": "*.log\n"})
    install(ann, repo, "--all")
    ann.run("edit", "lint")
    write(target, {f"worn/{MARKER}": "{damaged"})
    write(target, {"lint/SKILL.md": "open edit", "tidy/SKILL.md": "edit", "tidy/notes": "saved"})
    expected = {k: v for k, v in read(target).items() if k not in (".gitignore", ".ignore")}
    shutil.rmtree(target / "gone")
    manifest = (ann.project / "skillsync.toml").read_bytes()

    before = snapshot(ann.project)
    assert "Would write .claude/skills/gone" in ann.run("eject", "--dry-run").out
    assert "inside the workspace" in ann.run("-C", ".claude", "eject", code=1).err
    assert snapshot(ann.project) == before

    ran = ann.run("eject")
    assert "Ejected gone, lint, tidy, worn" in ran.out and "tidy/notes" in ran.err
    assert read(target) == expected | {".gitignore": (b"*.log\n", False)} and is_plain(target)
    assert sorted(path.name for path in ann.project.iterdir()) == [".claude", ".git"]
    [kept] = (ann.data / "ejected").iterdir()
    assert kept.name in ran.err and (kept / "skillsync.toml").read_bytes() == manifest
    assert (kept / "skillsync.lock").exists()

    revise(repo, "two", "tidy", "lint", "gone")
    before = snapshot(ann.project)
    ann.run("sync", "--all")
    assert not ann.run("session-start").out
    assert "nothing to eject" in ann.run("eject").out
    assert snapshot(ann.project) == before


def test_a_running_daemon_lets_go_of_the_users_own_skills(ann, repo):
    revise(repo, "one", "tidy")
    install(ann, repo, "tidy")
    install(ann, repo, "-g", "tidy")
    own = ann.home / ".claude/skills"
    with ann.daemon():
        assert [row["action"] for row in ann.json("eject", "-g")] == ["eject"]
        write(own, {"tidy/SKILL.md": "mine"})
        revise(repo, "two", "tidy")
        eventually(lambda: ann.body("tidy") == "two")
    assert read(own) == {"tidy/SKILL.md": (b"mine", False)} and is_plain(own)


def test_a_missing_skill_that_cannot_be_had_stops_it(ann):
    install(ann, write(ann.project / "kit", {"tidy/SKILL.md": skill_md("tidy")}), "tidy")
    for folder in (ann.installed("tidy"), ann.project / "kit", ann.cache):
        shutil.rmtree(folder)
    before = snapshot(ann.project)
    assert "first run `skillsync uninstall tidy`" in ann.run("eject", code=1).err
    assert snapshot(ann.project) == before


def test_a_vendored_workspace_is_ejected_however_often_that_is_killed(ann, repo):
    revise(repo, "one", "tidy", "lint")
    install(ann, repo, "--all")
    configure(ann, "vendor = true")
    ann.run("install")
    ann.git("add", "-A")
    target = write(ann.project / ".claude/skills", {"lint/SKILL.md": "edit"})
    expected = {path: file for path, file in read(target).items() if "/" in path}
    halfway = False
    for step in range(1, 100):
        code, *_ = FAULT_LAUNCHER.run(
            ann.project, arguments=["eject"], env=ann.env, fault="kill", at=step
        )
        if code == NOT_REACHED:
            break
        assert code == -signal.SIGKILL
        if not (halfway or (ann.project / "skillsync.toml").exists()):
            halfway = not is_plain(target)
            ann.run("sync", "--all")  # it must not undo the edit now
    assert halfway and read(target) == expected and is_plain(target)
    assert not [*ann.project.glob("*skillsync*"), *(ann.data / "workspaces").iterdir()]
