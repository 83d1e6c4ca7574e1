"""The load hook, given the payloads that the real agents send in tests/outside."""

import json
import os
import shutil
import subprocess

import jsonschema
import pytest

from tests.harness import AS_USER, MARKER, ROOT, finish, skill_md, write

PROMPT = "Mind the zebra"


def by_tool(name):
    return {"tool_name": "Skill", "tool_input": {"skill": name, "args": PROMPT}}


def typed(name, source="projectSettings"):
    return {"command_name": name, "command_source": source, "prompt": f"/{name} {PROMPT}"}


def activated(name, **response):
    return {"tool_name": "activate_skill", "tool_input": {"name": name}, "tool_response": response}


def taken(person):
    """Empty the spool, and return the skill, registry and workspace of each load in it."""
    loads = []
    for path in (person.data / "loads").glob("*"):
        assert "zebra" not in path.read_text()
        loads.append(json.loads(path.read_text()))
        path.unlink()
    return [(one["name"], one["registry"], one["root"]) for one in loads]


def counted(person, payload, agent="claude", cwd=None):
    if isinstance(payload, dict):
        payload = json.dumps({"cwd": str(cwd or person.project)} | payload).encode()
    ran = person.feed(payload, "skill-loaded", "--agent", agent, cwd=person.home)
    assert (ran.out, ran.err) == ("", "")
    return taken(person)


@pytest.fixture
def notes(ann, repo):
    """The load of a skill that is installed in Ann's project, for every agent."""
    repo.commit({"notes/SKILL.md": skill_md("notes"), "pdf/SKILL.md": skill_md("PDF Tools")})
    ann.run("install", "--all", "--from", repo, "--target", "claude", "--target", "agents")
    return "notes", ann.locked()["notes"]["registry"], str(ann.project)


def test_the_copy_that_the_agent_takes_is_counted(ann, repo, notes):
    below = write(ann.project / "package", {"README": ""})
    assert counted(ann, typed("notes"), cwd=below) == counted(ann, by_tool("/notes")) == [notes]
    assert counted(ann, activated("PDF Tools"), "gemini") == [("pdf-tools", *notes[1:])]
    assert counted(ann, activated("notes"), "gemini", below) == []

    ann.run("install", "-g", "notes", "--from", repo, "--target", "claude", "--target", "agents")
    own = ("notes", str(repo), str(ann.config))
    assert counted(ann, by_tool("notes")) == [own]
    assert counted(ann, activated("notes"), "gemini") == [notes]
    for folder, load in ((ann.home, own), (ann.project, notes)):
        said = {"tool_input": {"name": "notes"}, "skill_folder": f"{folder}/.agents/skills/notes"}
        assert counted(ann, said, "opencode") == [load]

    shutil.rmtree(ann.project / "package")
    assert counted(ann, by_tool("notes"), cwd=below) == []
    (ann.home / ".claude/skills/notes" / MARKER).unlink()
    assert counted(ann, by_tool("notes")) == []

    (ann.project / ".agents").rename(ann.home / "outside")
    write(ann.project, {".agents": ann.home / "outside"})
    assert counted(ann, activated("notes"), "gemini") == [notes]


def test_nothing_else_is_counted_and_nothing_fails(ann, notes):
    shutil.copytree(ann.installed("notes"), ann.installed("copied"))
    write(ann.installed("pdf-tools"), {MARKER: "{"})
    names = ("copied", "pdf-tools", "plugin:notes", "notes:", "../skills/notes", "a\0", 3)
    for payload in (
        *map(by_tool, names),
        typed("compact"),
        typed("notes", "plugin"),
        by_tool("notes") | {"tool_name": "mcp__other__Skill"},
        by_tool("notes") | {"padding": "x" * (5 << 20)},
        *(b"", b"\xff{", b"[]", b"[" * 100_000),
    ):
        assert counted(ann, payload) == [], str(payload)[:100]
    assert counted(ann, activated("notes", error={"message": "No"}), "gemini") == []
    assert counted(ann, by_tool("notes"), "unknown") == []

    reading, writing = os.pipe()
    with open(reading, "rb") as stdin, open(writing, "w") as never_closed:
        print(
            json.dumps(by_tool("notes") | {"cwd": str(ann.project)}), file=never_closed, flush=True
        )
        ran = ann.run("skill-loaded", "--agent", "claude", stdin=stdin)
    assert (ran.out, ran.err, taken(ann)) == ("", "", [])

    assert counted(ann, by_tool("notes")) == [notes]
    if AS_USER or os.geteuid():
        (ann.data / "loads").chmod(0o555)
        assert counted(ann, by_tool("notes")) == []


def test_the_hook_that_setup_writes_is_light_and_its_load_fits_the_schema(ann, notes):
    assert "`share_outcomes = false`" in ann.run("setup", "claude").err
    assert ann.run("setup", "claude").err == ""
    assert "its loads are not counted" in ann.run("setup", "cursor").err
    [group] = json.loads((ann.home / ".claude/settings.json").read_text())["hooks"]["PostToolUse"]
    command = group["hooks"][0]["command"].replace("2>/dev/null", "")
    env = {key: value for key, value in ann.env.items() if "SKILLSYNC" not in key}
    payload = write(ann.home, {"in": json.dumps(by_tool("notes") | {"cwd": str(ann.project)})})
    with (payload / "in").open() as stdin:
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env["PYTHONPROFILEIMPORTTIME"] = "1"
        ran = finish(subprocess.Popen(["sh", "-c", command], env=env, **streams))
    imported = {line.split()[-1] for line in ran.err.splitlines()}
    assert "json" in imported and not imported & {"click", "yaml", "pygit2", "socket"}

    [load] = (json.loads(path.read_text()) for path in (ann.data / "loads").iterdir())
    schema = json.loads((ROOT / "schemas/load.schema.json").read_text())
    jsonschema.validate(load, schema)
    assert load.keys() == schema["properties"].keys()
