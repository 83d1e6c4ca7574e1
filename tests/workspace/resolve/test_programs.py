"""`metadata.requires: git, jq` names programs, unless the registry has held such skills."""

import shutil

import pytest

from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import FrozenRegistry, ReaderView
from skillsync.registry.read.pool import Pool
from skillsync.registry.solver import solving
from skillsync.support.errors import Error
from tests.harness import write
from tests.workspace.resolve.in_process import skill


def test_programs_are_passed_over_until_a_person_takes_a_skill_of_that_name(project):
    project.push("pdf 1.0.0 curl", "tool 1.0.0 git, pdf, jq")
    assert "pdf, tool require" in project("install", "tool").err
    assert project.machine.locked()["tool"]["dependencies"] == ["pdf"]
    lock = (project.machine.project / "skillsync.lock").read_bytes()
    assert "never held" not in project("update").err
    project("install", "--frozen")
    project.push("git 1.0.0")
    assert project.is_at_rest() and set(project.copies()) == {"pdf", "tool"}
    assert (project.machine.project / "skillsync.lock").read_bytes() == lock
    said = project("update").err
    assert "`skillsync install tool --without git`" in said
    assert set(project.copies()) == {"git", "pdf", "tool"}
    project.follow(said)
    assert set(project.copies()) == {"pdf", "tool"}
    project.push("tool 1.1.0 pdf, make")
    project("sync")
    assert project.copies() == {"pdf": "1.0.0", "tool": "1.1.0"}


def test_what_is_meant_as_a_skill_stays_an_error(project):
    project.push("old 1.0.0")
    steps = {"skills/d/skill.toml": 'steps = ["step"]', "skills/old/SKILL.md": None}
    project.push("a 1 old", "b 1 git@^2", "c 1 tools/git", "d 1 step", files=steps)
    for name in "abcd":
        assert "which is not in team" in project("install", name, code=1).err
    project.push("pdf 1.0.0", "e 1.0.0 pdf")
    alone = f"{project.repo}#main:skills/e"
    assert "pdf, which is not in" in project("install", "e", "--from", alone, code=1).err


def test_a_restricted_reader_cannot_tell_a_hidden_skill_from_none(project):
    project.push("secret 1.0.0", folder="private")
    project.push("a 1.0.0 secret", "b 1.0.0 git")
    live = Pool().open(Pool().default())
    whole = FrozenRegistry(live, FrozenIndex(live.index))
    view = ReaderView(whole, lambda path: not path.startswith("private"), None, None)
    for name, needed in (("a", "secret"), ("b", "git")):
        with pytest.raises(Error, match=f"^{name} 1.0.0 requires {needed}, which is not in team"):
            solving.closure(view, view.skills(name)[0])
    assert list(solving.closure(whole, whole.skills("b")[0])) == ["b"]


def test_a_plain_folder_that_loses_a_locked_dependency_does_not_drop_it(project, tmp_path):
    files = {"a/SKILL.md": skill("a", "1.0.0", "git, b"), "b/SKILL.md": skill("b", "1.0.0")}
    project("install", "a", "--from", write(tmp_path / "kit", files))
    shutil.rmtree(tmp_path / "kit/b")
    write(tmp_path / "kit", {"a/SKILL.md": skill("a", "1.1.0", "git, b")})
    project("update")
    assert set(project.copies()) == {"a", "b"}


def test_publishing_takes_only_familiar_names_for_programs_and_steps_still_run(project):
    said = project("publish", project.folder("a", "1.0.0", "git, styel"), code=1).err
    assert "requires styel, which is not in team" in said
    project.push("a 1.0.0 rare")
    project("publish", project.folder("a", "1.1.0", "git, rare"))
    inner = project.folder("inner", "1.0.0", "jq")
    write(inner, {"skill.toml": 'entry = ["{python}", "go.py"]', "go.py": "print('{\"ok\": 1}')"})
    outer = write(project.folder("outer", "1.0.0", "git"), {"skill.toml": 'steps = ["inner"]'})
    assert "taken for programs" in project("publish", inner, outer).err
    assert project.machine.run("run", "outer").json == {"ok": 1}
