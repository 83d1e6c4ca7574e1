import os

import pytest

from skillsync.daemon import background_pass
from skillsync.support import locks
from skillsync.workspace.disk import plan
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import records
from skillsync.workspace.state.location import Workspace
from tests.daemon.helpers import (
    barrier,
    becomes,
    install,
    problems,
    registry,
    release,
    rescued,
    scribble,
)
from tests.harness import eventually, snapshot


def two_branches(ann, repo, setting):
    """`old` has a r1; `main` has a r2 and b."""
    (ann.project / "skillsync.toml").write_text(f"{setting}\n")
    install(ann, repo, "a")
    ann.git("add", "-A")
    ann.git("commit", "-qm", "Old")
    ann.git("branch", "old")
    release(repo, "a", "two")
    install(ann, repo, "a@latest", "b")
    ann.git("add", "-A")
    ann.git("commit", "-qm", "New")


@pytest.mark.parametrize("setting", ["follow = false", "vendor = true"])
def test_switches_and_pulls_are_applied_cleanly(ann, tmp_path, setting):
    two_branches(ann, registry(ann, tmp_path / "r", "a", "b"), setting)
    ann.git("clone", "-q", "--bare", ".", tmp_path / "origin.git")
    file = ann.installed("a") / "SKILL.md"
    with ann.daemon():
        for branch in ["old", "main"] * 10 + ["old"]:
            ann.git("checkout", "-q", branch)
        becomes(file, "one")
        eventually(lambda: not ann.installed("b").exists())
        ann.git("pull", "-q", "--ff-only", tmp_path / "origin.git", "main")
        becomes(file, "two")
        becomes(ann.installed("b") / "SKILL.md", "one")
        assert ann.json("rescue", "list") == []
        scribble(file)
        becomes(file, "two")
    assert ann.git("status", "--porcelain") == ""


def test_a_pass_gives_way_to_a_checkout_that_overtakes_it(ann, tmp_path, monkeypatch):
    two_branches(ann, registry(ann, tmp_path / "r", "a", "b"), "vendor = true")
    monkeypatch.setattr(os, "environ", ann.env)
    workspace, make = Workspace(ann.project), plan.make

    def overtaken(*args, **options):
        ann.git("checkout", "-q", "old")
        return make(*args, **options)

    record = records.load(workspace)
    read = background_pass.signature(record)
    monkeypatch.setattr(plan, "make", overtaken)
    with pytest.raises(locks.Busy):
        background_pass.run(record, InstallOptions(), read)
    assert ann.git("status", "--porcelain") == rescued(ann) == ""


def test_conflicted_and_half_written_files_are_waited_out(ann, tmp_path):
    repo = registry(ann, tmp_path / "r", "a", "b")
    install(ann, repo, "a", "b")
    target = ann.installed("a").parent
    with ann.daemon():
        for name, broken in (
            ("skillsync.lock", "<<<<<<< HEAD\n{}=======\n>>>>>>> theirs\n"),
            ("skillsync.toml", "<<<<<<< HEAD\n{}=======\n>>>>>>> theirs\n"),
            ("skillsync.toml", '{}[skills\nc = "'),
            ("skillsync.toml", ""),
        ):
            file = ann.project / name
            whole, before = file.read_text(), snapshot(target / "a")
            file.write_text(broken.format(whole))
            eventually(lambda name=name: name in problems(ann).get(str(ann.project), ""))
            file.write_text(whole)
            eventually(lambda: not problems(ann))
            barrier(repo, target / "b")
            assert snapshot(target / "a") == before
