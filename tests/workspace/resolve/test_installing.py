"""Ranges and dependencies in the commands that a person runs."""

import json
import re
import subprocess
import sys
import tomllib

import jsonschema
import pytest

from tests.harness import ROOT, Repo, skill_md, snapshot, write


def wanted(project):
    return tomllib.loads((project.machine.project / "skillsync.toml").read_text())["skills"]


def test_a_bare_name_keeps_to_its_major_version_until_asked(project):
    for label in ("v1", "1.10", "1.9.0", "2.0.0-rc.1"):
        project.push(f"pdf {label}")
    project("install", "pdf")
    assert (wanted(project), project.copies()) == ({"pdf": "^1.10.0"}, {"pdf": "1.10"})
    assert project("outdated", "--json").json == []
    for label in ("2.0.0", "1.11.0"):
        project.push(f"pdf {label}")
    project("sync")
    project("update")
    assert project.copies() == project.locked() == {"pdf": "1.11.0"}
    assert project("outdated", "--json").json[0]["latest_version"] == "2.0.0"
    project.follow(project("outdated").err)
    assert (wanted(project), project.copies()) == ({"pdf": "^2.0.0"}, {"pdf": "2.0.0"})
    project.push("pdf 3.0.0-rc.1")
    project("install", "pdf@3.0.0-rc.1")
    project.push("pdf 3.0.0-rc.2")
    project("update", "--latest")
    assert project.copies() == {"pdf": "3.0.0-rc.1"}
    project("install", "pdf@1.0.0")
    assert project.copies() == {"pdf": "v1"}


def test_a_revert_reaches_a_range(project):
    project.push("pdf 1.0.0")
    project("install", "pdf")
    project.push("pdf 1.1.0")
    project("update")
    project("revert", "pdf@r1")
    project("update")
    assert project.machine.locked()["pdf"]["revision"] == 3
    project("install", "pdf@^1.1")
    assert project.copies() == {"pdf": "1.1.0"}


def test_a_graph_is_locked_explained_and_installed_again_exactly(project, bob):
    project.push(
        "pdf 1.2.0 fonts", "fonts 1.0.0", "style 1.0.0 fonts", "report 1.0.0 pdf@^1.2, style"
    )
    project.push("pdf 2.0.0")
    project("install", "report")
    graph = {"report": "1.0.0", "pdf": "1.2.0", "style": "1.0.0", "fonts": "1.0.0"}
    assert project.copies() == project.locked() == graph
    assert project("tree").out.splitlines() == [
        "report 1.0.0 r1  (wants ^1.0.0)",
        "|-- pdf 1.2.0 r1  (wants ^1.2)",
        "|   `-- fonts 1.0.0 r1",
        "`-- style 1.0.0 r1",
        "    `-- fonts 1.0.0 r1",
    ]
    assert [way["required_by"] for way in project("why", "fonts", "--json").json] == [
        "pdf",
        "style",
    ]
    assert "report 1.0.0 r1 wants pdf@^1.2" in project.follow(project("outdated").err).out
    files = {
        n: (project.machine.project / n).read_text() for n in ("skillsync.toml", "skillsync.lock")
    }
    schema = json.loads((ROOT / "schemas/lock.schema.json").read_text())
    schema["properties"]["skill"]["items"]["additionalProperties"] = False
    jsonschema.validate(tomllib.loads(files["skillsync.lock"]), schema)
    assert "\nformat = 2\n" in files["skillsync.lock"]

    project.push("fonts 1.1.0")
    write(bob.project, files)
    bob.run("install", "--frozen", "--target", "claude")
    assert {name: bob.body(name) for name in graph} == graph
    project.repo.path.rename(project.repo.path.with_name("away"))
    write(project.machine.installed("pdf"), {"SKILL.md": None})
    project("install", "--frozen", "--offline")
    assert project.copies() == graph


@pytest.mark.parametrize(
    ("pushed", "said"),
    [
        (["new 1.0.0 mid", "mid 1.0.0 new"], "in a cycle"),
        (["new 1.0.0 mid", "mid 1.0.0 gone@1"], "mid 1.0.0 requires gone@1, which is not in team"),
        (["new 1.0.0 pdf@^2", "pdf 2.0.0"], "new 1.0.0 wants pdf@^2, report 1.0.0 wants pdf@^1"),
        (["new 1.0.0 pdf@main"], "wrong dependency"),
        (["new 1.0.0 mine", "mine 1.0.0"], "--adopt"),
    ],
)
def test_what_cannot_work_changes_nothing(project, pushed, said):
    project.push("pdf 1.0.0", "report 1.0.0 pdf@^1")
    project("install", "report")
    write(project.machine.installed("mine"), {"SKILL.md": skill_md("mine")})
    project.push(*pushed)
    before = snapshot(project.machine.project)
    assert said in project("install", "new", code=1).err
    assert snapshot(project.machine.project) == before


def test_a_subscription_skips_broken_members_and_keeps_to_ranges(project):
    project.push("pdf 1.0.0", "report 1.0.0 pdf@^1", "lost 1.0.0 gone@1", "odd 1.0.0 a:b")
    project.push("x 1.0.0")
    project.push("pdf 2.0.0", "x 2.0.0")
    err = project("install", "--all").err
    assert "skipped lost" in err and "skipped odd" in err
    assert project.is_at_rest()
    assert project.copies() == project.locked() == {"pdf": "1.0.0", "report": "1.0.0", "x": "2.0.0"}


def test_a_skill_stays_for_as_long_as_it_is_wanted_or_needed(project):
    project.push("pdf 1.0.0", "report 1.0.0 pdf@^1")
    project.push("pdf 2.0.0")
    project("install", "report")
    project("install", "pdf")
    assert wanted(project)["pdf"] == "^1.0.0"
    assert "pdf stays, as a dependency of report" in project("uninstall", "pdf").err
    assert project.machine.locked()["pdf"]["requested"] == "(dependency)"
    project.follow(project("uninstall", "pdf", code=1).err)
    assert project.copies() == project.locked() == {}


def test_a_namesake_does_not_meet_a_need(project, tmp_path):
    other = Repo(tmp_path / "other", project.machine)
    project.push("pdf 1.1.0", repo=other)
    project.push("pdf 1.0.0", "report 1.0.0 pdf", "release 1.0.0 ops/deploy")
    project.push("deploy 1.0.0", folder="ops")
    project.push("deploy 1.1.0", folder="web")
    project("install", "pdf", "--from", other)
    assert (
        "wants team:pdf, the workspace wants other:pdf" in project("install", "report", code=1).err
    )
    project("install", "web/deploy")
    assert "wants ops/deploy" in project("install", "release", code=1).err
    project("uninstall", "deploy")
    project("install", "release")
    assert project.copies() == {"pdf": "1.1.0", "deploy": "1.0.0", "release": "1.0.0"}


def test_a_lock_from_before_dependencies_holds_until_update(project):
    project.push("pdf 1.0.0", "report 1.0.0 pdf")
    project("install", "report")
    lock = project.machine.project / "skillsync.lock"
    head, _, report = lock.read_text().split("[[skill]]")
    lock.write_text(f"{head}[[skill]]{report}")
    assert "lacks its dependency pdf" in project("install", "--frozen", code=1).err
    lock.write_text(re.sub("dependencies = .*\n", "", lock.read_text()))
    project("install", "--frozen")
    assert project.is_at_rest() and project.copies() == {"report": "1.0.0"}
    project("update")
    assert project.copies() == project.locked() == {"report": "1.0.0", "pdf": "1.0.0"}


def test_requirements_that_are_no_skills_keep_nothing_from_installing(project):
    notes = ["python>=3.8", "gh CLI, git", "Node.js 22+, npm", "@acme/cli", "https://a.example/b"]
    project.push("pdf 1.0.0", *(f"note{n} 1.0.0 {note}" for n, note in enumerate(notes)))
    assert not project("install", "--all").err.count("skipped") and len(project.copies()) == 6
    assert (
        "installs nothing" in project("publish", project.folder("a", "1", "python>=3.8, pdf")).err
    )
    assert (
        "gh-cli, which is"
        in project("publish", project.folder("b", "1", "pdf@1, gh CLI"), code=1).err
    )
    project("uninstall", "--all")
    project.push("git 1.0.0", "jq 1.0.0")
    project.repo.commit({"skills/git/SKILL.md": None, "skills/jq/SKILL.md": None})
    project.push("हिंदी 1.0.0", "tool 1.0.0 Git, pdf, हिंदी, jq", "top 1.0.0 tool, env:TOKEN")
    assert "`--without git --without jq`" in project("install", "tool", code=1).err
    project("install", "--without", "git", code=2)
    project("install", "top", "--without", "git", "--without", "jq", "--without", "TOKEN")
    project.push("tool 1.1.0 git, jq", "top 1.1.0 tool, git")
    project("sync")
    assert project.copies() == {"top": "1.1.0", "tool": "1.1.0"}
    project("update")
    project("install", "--frozen")
    assert project.is_at_rest() and project.copies() == project.locked() == {
        "top": "1.1.0",
        "tool": "1.1.0",
    }


def test_plain_skills_load_none_of_this(project):
    project.repo.commit({"skills/plain/SKILL.md": skill_md("plain")})
    for arguments in (["install", "plain"], ["install"]):
        command = [sys.executable, "-X", "importtime", "-m", "skillsync", *arguments]
        loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "skillsync.workspace.driver.driver" in loaded
        assert not re.findall(r"resolvelib|semantic_version|\.dependencies|\.solver", loaded)
