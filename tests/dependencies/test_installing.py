"""Ranges and dependencies in the commands that a person runs."""

import json
import re
import subprocess
import sys
import tomllib

import jsonschema
import pytest

from tests.harness import ROOT, Repo, skill_md, snapshot, write


def wanted(desk):
    return tomllib.loads((desk.machine.project / "skillsync.toml").read_text())["skills"]


def test_a_bare_name_keeps_to_its_major_version_until_asked(desk):
    for label in ("v1", "1.10", "1.9.0", "2.0.0-rc.1"):
        desk.push(f"pdf {label}")
    desk("install", "pdf")
    assert (wanted(desk), desk.copies()) == ({"pdf": "^1.10.0"}, {"pdf": "1.10"})
    assert desk("outdated", "--json").json == []
    for label in ("2.0.0", "1.11.0"):
        desk.push(f"pdf {label}")
    desk("sync")
    desk("update")
    assert desk.copies() == desk.locked() == {"pdf": "1.11.0"}
    assert desk("outdated", "--json").json[0]["latest_version"] == "2.0.0"
    desk.follow(desk("outdated").err)
    assert (wanted(desk), desk.copies()) == ({"pdf": "^2.0.0"}, {"pdf": "2.0.0"})
    desk.push("pdf 3.0.0-rc.1")
    desk("install", "pdf@3.0.0-rc.1")
    desk.push("pdf 3.0.0-rc.2")
    desk("update", "--latest")
    assert desk.copies() == {"pdf": "3.0.0-rc.1"}
    desk("install", "pdf@1.0.0")
    assert desk.copies() == {"pdf": "v1"}


def test_a_revert_reaches_a_range(desk):
    desk.push("pdf 1.0.0")
    desk("install", "pdf")
    desk.push("pdf 1.1.0")
    desk("update")
    desk("revert", "pdf@r1")
    desk("update")
    assert desk.machine.locked()["pdf"]["revision"] == 3
    desk("install", "pdf@^1.1")
    assert desk.copies() == {"pdf": "1.1.0"}


def test_a_graph_is_locked_explained_and_installed_again_exactly(desk, bob):
    desk.push("pdf 1.2.0 fonts", "fonts 1.0.0", "style 1.0.0 fonts", "report 1.0.0 pdf@^1.2, style")
    desk.push("pdf 2.0.0")
    desk("install", "report")
    graph = {"report": "1.0.0", "pdf": "1.2.0", "style": "1.0.0", "fonts": "1.0.0"}
    assert desk.copies() == desk.locked() == graph
    assert desk("tree").out.splitlines() == [
        "report 1.0.0 r1  (wants ^1.0.0)",
        "|-- pdf 1.2.0 r1  (wants ^1.2)",
        "|   `-- fonts 1.0.0 r1",
        "`-- style 1.0.0 r1",
        "    `-- fonts 1.0.0 r1",
    ]
    assert [way["required_by"] for way in desk("why", "fonts", "--json").json] == ["pdf", "style"]
    assert "report 1.0.0 r1 wants pdf@^1.2" in desk.follow(desk("outdated").err).out
    files = {
        n: (desk.machine.project / n).read_text() for n in ("skillsync.toml", "skillsync.lock")
    }
    schema = json.loads((ROOT / "schemas/lock.schema.json").read_text())
    schema["properties"]["skill"]["items"]["additionalProperties"] = False
    jsonschema.validate(tomllib.loads(files["skillsync.lock"]), schema)
    assert "\nformat = 2\n" in files["skillsync.lock"]

    desk.push("fonts 1.1.0")
    write(bob.project, files)
    bob.run("install", "--frozen", "--target", "claude")
    assert {name: bob.body(name) for name in graph} == graph
    desk.repo.path.rename(desk.repo.path.with_name("away"))
    write(desk.machine.installed("pdf"), {"SKILL.md": None})
    desk("install", "--frozen", "--offline")
    assert desk.copies() == graph


@pytest.mark.parametrize(
    ("pushed", "said"),
    [
        (["new 1.0.0 mid", "mid 1.0.0 new"], "in a cycle"),
        (["new 1.0.0 mid", "mid 1.0.0 gone"], "mid 1.0.0 requires gone, which is not in team"),
        (["new 1.0.0 pdf@^2", "pdf 2.0.0"], "new 1.0.0 wants pdf@^2, report 1.0.0 wants pdf@^1"),
        (["new 1.0.0 pdf@main"], "wrong dependency"),
        (["new 1.0.0 mine", "mine 1.0.0"], "--adopt"),
    ],
)
def test_what_cannot_work_changes_nothing(desk, pushed, said):
    desk.push("pdf 1.0.0", "report 1.0.0 pdf@^1")
    desk("install", "report")
    write(desk.machine.installed("mine"), {"SKILL.md": skill_md("mine")})
    desk.push(*pushed)
    before = snapshot(desk.machine.project)
    assert said in desk("install", "new", code=1).err
    assert snapshot(desk.machine.project) == before


def test_a_subscription_skips_broken_members_and_keeps_to_ranges(desk):
    desk.push("pdf 1.0.0", "report 1.0.0 pdf@^1", "lost 1.0.0 gone", "odd 1.0.0 a:b", "x 1.0.0")
    desk.push("pdf 2.0.0", "x 2.0.0")
    err = desk("install", "--all").err
    assert "skipped lost" in err and "skipped odd" in err
    assert desk.is_at_rest()
    assert desk.copies() == desk.locked() == {"pdf": "1.0.0", "report": "1.0.0", "x": "2.0.0"}


def test_a_skill_stays_for_as_long_as_it_is_wanted_or_needed(desk):
    desk.push("pdf 1.0.0", "report 1.0.0 pdf@^1")
    desk.push("pdf 2.0.0")
    desk("install", "report")
    desk("install", "pdf")
    assert wanted(desk)["pdf"] == "^1.0.0"
    assert "pdf stays, as a dependency of report" in desk("uninstall", "pdf").err
    assert desk.machine.locked()["pdf"]["requested"] == "(dependency)"
    desk.follow(desk("uninstall", "pdf", code=1).err)
    assert desk.copies() == desk.locked() == {}


def test_a_namesake_does_not_meet_a_need(desk, tmp_path):
    other = Repo(tmp_path / "other", desk.machine)
    desk.push("pdf 1.1.0", repo=other)
    desk.push("pdf 1.0.0", "report 1.0.0 pdf", "release 1.0.0 ops/deploy")
    desk.push("deploy 1.0.0", folder="ops")
    desk.push("deploy 1.1.0", folder="web")
    desk("install", "pdf", "--from", other)
    assert "wants team:pdf, the workspace wants other:pdf" in desk("install", "report", code=1).err
    desk("install", "web/deploy")
    assert "wants ops/deploy" in desk("install", "release", code=1).err
    desk("uninstall", "deploy")
    desk("install", "release")
    assert desk.copies() == {"pdf": "1.1.0", "deploy": "1.0.0", "release": "1.0.0"}


def test_a_lock_from_before_dependencies_holds_until_update(desk):
    desk.push("pdf 1.0.0", "report 1.0.0 pdf")
    desk("install", "report")
    lock = desk.machine.project / "skillsync.lock"
    head, _, report = lock.read_text().split("[[skill]]")
    lock.write_text(f"{head}[[skill]]{report}")
    assert "lacks its dependency pdf" in desk("install", "--frozen", code=1).err
    lock.write_text(re.sub("dependencies = .*\n", "", lock.read_text()))
    desk("install", "--frozen")
    assert desk.is_at_rest() and desk.copies() == {"report": "1.0.0"}
    desk("update")
    assert desk.copies() == desk.locked() == {"report": "1.0.0", "pdf": "1.0.0"}


def test_requirements_that_are_no_skills_keep_nothing_from_installing(desk):
    notes = ["python>=3.8", "gh CLI, git", "Node.js 22+, npm", "@acme/cli", "https://a.example/b"]
    desk.push("pdf 1.0.0", *(f"note{n} 1.0.0 {note}" for n, note in enumerate(notes)))
    assert not desk("install", "--all").err.count("skipped") and len(desk.copies()) == 6
    assert "installs nothing" in desk("publish", desk.folder("a", "1", "python>=3.8, pdf")).err
    assert "gh-cli, which is" in desk("publish", desk.folder("b", "1", "pdf@1, gh CLI"), code=1).err
    desk("uninstall", "--all")
    desk.push("हिंदी 1.0.0", "tool 1.0.0 Git, pdf, हिंदी, jq", "top 1.0.0 tool, env:TOKEN")
    assert "`--without git --without jq`" in desk("install", "tool", code=1).err
    desk("install", "--without", "git", code=2)
    desk("install", "top", "--without", "git", "--without", "jq", "--without", "TOKEN")
    desk.push("tool 1.1.0 git, jq", "top 1.1.0 tool, git")
    desk("sync")
    assert desk.copies() == {"top": "1.1.0", "tool": "1.1.0"}
    desk("update")
    desk("install", "--frozen")
    assert desk.is_at_rest() and desk.copies() == desk.locked() == {"top": "1.1.0", "tool": "1.1.0"}


def test_plain_skills_load_none_of_this(desk):
    desk.repo.commit({"skills/plain/SKILL.md": skill_md("plain")})
    for arguments in (["install", "plain"], ["install"]):
        command = [sys.executable, "-X", "importtime", "-m", "skillsync", *arguments]
        loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "skillsync.workspace.commands.pipeline" in loaded
        assert not re.findall(r"resolvelib|semantic_version|\.dependencies|\.need(?:s|ed)", loaded)
