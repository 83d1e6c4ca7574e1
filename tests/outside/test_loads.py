"""Real agents load a skill after `setup`, and their hooks count it once.

Run with `npm install --prefix tests/outside && pytest tests/outside`.
"""

import json
import shutil
import sys

import pytest

from tests.harness import skill_md, write
from tests.outside import test_agents, test_setup
from tests.outside.test_agents import HERE, SKILLSYNC, Machine

machine = test_agents.machine
elsewhere = test_setup.elsewhere

BODY = "Ask the zebra."
TOOLS = {
    "claude": ("Skill", "skill"),
    "gemini": ("activate_skill", "name"),
    "opencode": ("skill", "name"),
}
ARGUMENTS = {
    "claude": ("--allowedTools", "Skill", "-p"),
    "gemini": ("-m", "gemini-2.5-flash", "--allowed-tools", "activate_skill", "-p"),
    "opencode": ("run", "-m", "anthropic/claude-sonnet-4-5"),
}
WAYS = [("claude", "tool"), ("claude", "typed"), ("gemini", "tool"), ("opencode", "tool")]


def load(machine: Machine, name: str, way: str, skill: str) -> str:
    """Have an agent load a skill, and return the requests that it makes of its model."""
    port = test_setup.free_port()
    url = f"http://127.0.0.1:{port}"
    # opencode lists a skill's files with ripgrep, which comes with Codex.
    ripgrep = shutil.which("rg") or next(HERE.glob("node_modules/@openai/*/vendor/*/*/rg"))
    machine.env.update(
        dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
        PATH=f"{machine.env['PATH']}:{str(ripgrep).removesuffix('/rg')}",
        ANTHROPIC_BASE_URL=f"{url}/v1" if name == "opencode" else url,
        ANTHROPIC_API_KEY="none",
        GOOGLE_GEMINI_BASE_URL=url,
        GEMINI_API_KEY="none",
    )
    tool, key = TOOLS[name]
    call = {"name": tool, "input": {key: skill}} if way == "tool" else None
    model = (sys.executable, HERE / "scripted_model.py", str(port), json.dumps(call))
    agent = (HERE / "node_modules/.bin" / name, *ARGUMENTS[name])
    prompt = "Hello" if call else f"/{skill} the index"
    return machine.run(*test_setup.with_loopback(), *model, *agent, prompt)


def loads(machine: Machine) -> int:
    return json.loads(machine.run(SKILLSYNC, "stats", "tune-up", "--json"))[0]["loads"]


def prepare(machine: Machine, name: str, *flags: str, spelled: str = "tune-up") -> None:
    source = write(machine.home / "source", {"tune-up/SKILL.md": skill_md(spelled, BODY)})
    machine.run(SKILLSYNC, "init", machine.home / "team.git", "--from", source)
    machine.run(SKILLSYNC, "install", "tune-up", "--target", name, *flags)
    test_setup.choose_api_key_in_gemini(machine)
    machine.run(SKILLSYNC, "setup", name)


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["project", "user"])
@pytest.mark.parametrize(("name", "way"), WAYS)
def test_a_load_is_counted_once_until_undo(
    elsewhere: Machine, name: str, way: str, flags: list[str]
) -> None:
    prepare(elsewhere, name, *flags)
    assert BODY in load(elsewhere, name, way, "tune-up")
    assert loads(elsewhere) == 1
    elsewhere.run(SKILLSYNC, "setup", name, "--undo")
    assert BODY in load(elsewhere, name, way, "tune-up")
    assert loads(elsewhere) == 1


@pytest.mark.parametrize("name", TOOLS)
def test_a_name_that_is_not_its_folders(elsewhere: Machine, name: str) -> None:
    prepare(elsewhere, name, spelled="Tune Up")
    assert BODY in load(elsewhere, name, "tool", "Tune Up")
    assert loads(elsewhere) == 1


@pytest.mark.parametrize(("name", "way"), WAYS[:3])
def test_a_personal_namesake_that_wins_is_not_counted(
    elsewhere: Machine, name: str, way: str
) -> None:
    prepare(elsewhere, name, *(["-g"] if name == "gemini" else []))
    ahead = elsewhere.project / ".gemini" if name == "gemini" else elsewhere.home / ".claude"
    write(ahead, {"skills/tune-up/SKILL.md": skill_md("tune-up", "Ask the okapi.")})
    assert "Ask the okapi." in load(elsewhere, name, way, "tune-up")
    assert loads(elsewhere) == 0


def test_opencode_carries_on_when_skillsync_is_gone(elsewhere: Machine) -> None:
    prepare(elsewhere, "opencode")
    plugin = elsewhere.home / ".config/opencode/plugins/skillsync.js"
    plugin.write_text(plugin.read_text().replace(sys.executable, "/uninstalled/python"))
    assert BODY in load(elsewhere, "opencode", "tool", "tune-up")
    assert loads(elsewhere) == 0
