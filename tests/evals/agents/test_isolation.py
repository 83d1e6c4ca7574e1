"""What a run can see of the user's home, and what it leaves there."""

import json
import os
import tomllib
from threading import Event

import pytest

from skillsync.evals.agents import choosing
from skillsync.support import files
from tests.harness import write

LOGIN = ".gemini/oauth_creds.json"


def answer(text, project):
    reply = choosing.command(text, None).ask("", project, 30, Event())
    assert reply.error is None
    return reply.answer


def test_no_other_skill_is_in_sight_and_all_else_is(home, project, monkeypatch):
    folders = (
        *(".claude", ".claude/plugins/one", ".agents", ".codex", ".gemini", ".opencode"),
        *(".gemini/extensions/one", ".config/opencode", ".config/goose", ".pi/agent", ".roo"),
    )
    skills = {f"{folder}/skills/mine/SKILL.md": "" for folder in folders}
    write(home, skills | {".claude/CLAUDE.md": "", ".config/llm/key": "", ".netrc": ""})
    moved = write(home.with_name("moved"), {"skills/mine/SKILL.md": "", "auth.json": ""})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved))
    monkeypatch.setenv("CODEX_HOME", str(moved))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    roots = '~ "$CLAUDE_CONFIG_DIR" "$CODEX_HOME" "$XDG_CONFIG_HOME"'
    seen = answer(f"find -L {roots} -type f", project).split()
    names = [".netrc", "CLAUDE.md", "auth.json", "auth.json", "key", "key"]
    assert sorted(map(os.path.basename, seen)) == names
    files.remove(project.parent)
    assert all((home / path).exists() for path in (*skills, ".config/llm/key"))


def test_nothing_leads_back_to_the_starting_folder(home, project, monkeypatch):
    for name in ("GIT_DIR", "GIT_WORK_TREE", "OLDPWD", "PWD", "API_KEY"):
        monkeypatch.setenv(name, str(home / "start"))
    lines = answer("env", project).splitlines()
    assert [line for line in lines if f"{home}/start" in line] == [f"API_KEY={home}/start"]
    assert f"PWD={project}" in lines


def test_settings_lose_only_plugins_and_what_setup_added(home, project):
    ours, theirs = {"command": "python -m skillsync session-start"}, {"command": "guard //x"}
    kept = {"permissions": {"deny": ["Bash"]}, "mcpServers": {"db": {}}}
    settings = kept | {
        "enabledPlugins": {"one": True},
        "mcpServers": {"db": {}, "skillsync": {}},
        "hooks": {"SessionStart": [{"hooks": [ours, theirs]}]},
    }
    text = f"// Mine.\n{json.dumps(settings)[:-1]}, /* all */ }}"
    write(home, {".gemini/settings.json": text})
    write(home, {".codex/config.toml": 'model = "m"\n[mcp_servers.skillsync]\ncommand = "x"\n'})
    first, rest = answer("cat ~/.gemini/*; echo; cat ~/.codex/*", project).split("\n", 1)
    assert json.loads(first) == kept | {"hooks": {"SessionStart": [{"hooks": [theirs]}]}}
    assert tomllib.loads(rest) == {"model": "m", "mcp_servers": {}}
    assert (home / ".gemini/settings.json").read_text() == text


def test_damaged_settings_are_passed_on_as_they_are(home, project):
    write(home, {".claude/settings.json": '{"permissions": '})
    assert answer("cat ~/.claude/settings.json", project) == '{"permissions": '


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("echo '{\"token\": 2}' >~/LOGIN", 2),
        ("echo '{\"token\": 2}' >new; mv new ~/LOGIN", 2),
        ("echo '{\"token\": 2}' >new; touch -t 200101010000 new; mv new ~/LOGIN", 1),
        ("echo '{\"tok' >new; mv new ~/LOGIN", 1),
        ("rm ~/LOGIN", 1),
    ],
    ids=["in place", "renamed", "older", "cut short", "removed"],
)
def test_a_login_is_only_ever_renewed(home, project, text, token):
    write(home, {LOGIN: '{"token": 1}'})
    answer(text.replace("LOGIN", LOGIN), project)
    files.remove(project.parent)
    assert json.loads((home / LOGIN).read_text()) == {"token": token}
