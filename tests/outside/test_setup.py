"""Real agents reach the server after `setup`, and so does the MCP Inspector.

Run with `npm install --prefix tests/outside && pytest tests/outside`.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.outside import test_agents
from tests.outside.test_agents import (
    EXAMPLES,
    HERE,
    NAMES,
    SKILLSYNC,
    TIMEOUT,
    Machine,
    agent,
    without_network,
)

machine = test_agents.machine

LISTED = {
    # Claude Code checks a server's health only in a folder that a person has trusted.
    "claude": r"skillsync: .* -m skillsync mcp",
    "codex": r"skillsync .* enabled",
    "copilot": r"skillsync \(local\)",
    "gemini": r"skillsync: .* - Connected",
    "opencode": r"skillsync +connected",
}


def said(machine: Machine, name: str, *args: str) -> str:
    """Return both output streams, without colours: the agents differ in which they use."""
    output = machine.run("sh", "-c", '"$@" 2>&1', "sh", *agent(name, *args))
    return re.sub(r"\x1b\[[0-9;]*m", "", output)


def publish_examples(machine: Machine) -> None:
    machine.run(SKILLSYNC, "init", machine.home / "team.git", "--from", EXAMPLES)


@pytest.fixture
def elsewhere(machine: Machine) -> Machine:
    """The same machine, with a PATH that lacks skillsync."""
    path = [one for one in machine.env["PATH"].split(":") if one != str(SKILLSYNC.parent)]
    return replace(machine, env=machine.env | {"PATH": ":".join(path)})


@pytest.mark.parametrize("name", LISTED)
def test_an_agent_lists_the_server_until_undo(elsewhere: Machine, name: str) -> None:
    elsewhere.run(SKILLSYNC, "setup", name)
    assert re.search(LISTED[name], said(elsewhere, name, "mcp", "list"))
    if name != "claude":
        skill = elsewhere.home / ".agents/skills/skillsync/SKILL.md"
        assert [one[:2] for one in getattr(test_agents, name)(elsewhere)] == [("skillsync", skill)]
    elsewhere.run(SKILLSYNC, "setup", name, "--undo")
    assert "skillsync" not in said(elsewhere, name, "mcp", "list")


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("claude", "CLAUDE_CONFIG_DIR"),
        ("codex", "CODEX_HOME"),
        ("copilot", "COPILOT_HOME"),
        ("gemini", "GEMINI_CLI_HOME"),
        ("opencode", "XDG_CONFIG_HOME"),
    ],
)
def test_an_agent_with_a_moved_folder(elsewhere: Machine, name: str, variable: str) -> None:
    elsewhere.env[variable] = str(elsewhere.home / "moved here")
    elsewhere.run(SKILLSYNC, "setup", name)
    assert re.search(LISTED[name], said(elsewhere, name, "mcp", "list"))
    assert [one.name for one in getattr(test_agents, name)(elsewhere)] == ["skillsync"]


def test_codex_starts_the_server(elsewhere: Machine) -> None:
    """`codex mcp list` only reads the settings."""
    elsewhere.run(SKILLSYNC, "setup", "codex")
    with test_agents.codex_server(elsewhere) as server:
        test_agents.ask(server, "initialize", clientInfo={"name": "tests", "version": "0"})
        test_agents.send(server, method="initialized")
        [found] = test_agents.ask(server, "mcpServerStatus/list")["data"]
    assert found["name"] == "skillsync"
    assert {"search_skills", "get_skill"} <= set(found["tools"])


def test_claude_runs_the_hook_and_connects(elsewhere: Machine) -> None:
    publish_examples(elsewhere)
    elsewhere.run(SKILLSYNC, "install", NAMES[0])
    elsewhere.run(SKILLSYNC, "setup", "claude")
    copy = elsewhere.project / ".claude/skills" / NAMES[0] / "SKILL.md"
    copy.unlink()
    # With no login the session ends at its first request, after the hooks have run.
    command = agent("claude", "-p", "Hello", "--output-format", "stream-json", "--verbose")
    lines = elsewhere.run("sh", "-c", '"$@" || true', "sh", *command).splitlines()
    events = {one.get("subtype"): one for one in map(json.loads, lines)}
    assert events["hook_response"]["outcome"] == "success"
    told = json.loads(events["hook_response"]["stdout"])["hookSpecificOutput"]["additionalContext"]
    assert f'- {NAMES[0]} r1 by "Ada" (project)' in told
    assert {"skillsync", NAMES[0]} <= set(events["init"]["skills"])
    [server] = events["init"]["mcp_servers"]
    assert (server["name"], server["status"]) == ("skillsync", "connected")
    assert "mcp__skillsync__search_skills" in events["init"]["tools"]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def with_loopback() -> tuple[str, ...]:
    """Return a command prefix that leaves only loopback of the network, where that can be done."""
    fence = without_network() if shutil.which("ip") and shutil.which("nsenter") else ()
    return (*fence, "sh", "-c", 'ip link set lo up && exec "$@"', "sh") if fence else ()


def sent_to_model(machine: Machine, name: str) -> str:
    """Start a session, and return the requests that the agent makes of its model."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    machine.env.update(dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"))
    if name == "codex":
        provider = f'model_providers.mock={{name="mock", base_url="{url}", wire_api="responses"}}'
        args = ["exec", "-c", provider, "-c", "model_provider=mock", "-m", "mock", "Hello"]
    elif name == "gemini":
        machine.env.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="none")
        args = ["-m", "gemini-2.5-flash", "-p", "Hello"]
    else:
        machine.env.update(COPILOT_OFFLINE="true", COPILOT_PROVIDER_BASE_URL=url)
        args = ["--model", "mock", "-p", "Hello"]
    recording = (sys.executable, HERE / "recording_model.py", str(port))
    sent = machine.run(*with_loopback(), *recording, HERE / "node_modules/.bin" / name, *args)
    assert "Hello" in sent
    return sent


def hooks_of_codex(machine: Machine) -> list[dict[str, str]]:
    with test_agents.codex_server(machine) as server:
        test_agents.ask(server, "initialize", clientInfo={"name": "tests", "version": "0"})
        test_agents.send(server, method="initialized")
        [found] = test_agents.ask(server, "hooks/list", cwds=[str(machine.project)])["data"]
    assert found["warnings"] == found["errors"] == []
    return list(found["hooks"])


def trust_the_hook_in_codex(machine: Machine) -> None:
    """Store what Codex's /hooks does when a person approves it."""
    [hook] = hooks_of_codex(machine)
    assert hook["trustStatus"] == "untrusted"
    with (machine.home / ".codex/config.toml").open("a") as config:
        config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def choose_api_key_in_gemini(machine: Machine) -> None:
    (machine.home / ".gemini").mkdir()
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    (machine.home / ".gemini/settings.json").write_text(json.dumps(settings))


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_the_hook_syncs_and_its_words_reach_the_model_until_undo(
    elsewhere: Machine, name: str
) -> None:
    publish_examples(elsewhere)
    elsewhere.run(SKILLSYNC, "install", NAMES[0], "--target", name)
    choose_api_key_in_gemini(elsewhere)
    elsewhere.run(SKILLSYNC, "setup", name)
    if name == "codex":
        trust_the_hook_in_codex(elsewhere)
    copy = elsewhere.project / ".agents/skills" / NAMES[0] / "SKILL.md"
    copy.unlink()
    sent = sent_to_model(elsewhere, name)
    assert f"- {NAMES[0]} r1 by" in sent
    assert copy.exists()
    elsewhere.run(SKILLSYNC, "setup", name, "--undo")
    assert "Skills installed by skillsync" not in sent_to_model(elsewhere, name)
    assert name != "codex" or hooks_of_codex(elsewhere) == []


@pytest.mark.parametrize("name", ["codex", "copilot", "gemini"])
def test_the_server_is_started_with_the_ssh_agent(elsewhere: Machine, name: str) -> None:
    python, noted = elsewhere.home / "python", elsewhere.home / "noted"
    noting = f'[ "$4" = mcp ] && echo "$SSH_AUTH_SOCK" > {noted}'
    python.write_text(f'#!/bin/sh\n{noting}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    choose_api_key_in_gemini(elsewhere)
    setup = (
        f"import sys; sys.executable = {str(python)!r}; import skillsync.integrations.register as r"
    )
    elsewhere.run(sys.executable, "-c", f"{setup}; r.run({name!r})")
    elsewhere.env["SSH_AUTH_SOCK"] = str(elsewhere.home / "agent.sock")
    sent = sent_to_model(elsewhere, name)
    assert noted.read_text().strip() == elsewhere.env["SSH_AUTH_SOCK"]
    if name != "codex":  # its first request holds no server's tools
        assert "search_skills" in sent and "seed_agent" not in sent


def test_an_entry_that_gemini_has_saved_again_is_still_ours(elsewhere: Machine) -> None:
    elsewhere.env["SSH_AUTH_SOCK"] = str(elsewhere.home / "agent.sock")
    elsewhere.run(SKILLSYNC, "setup", "gemini")
    elsewhere.run(*agent("gemini", "mcp", "add", "--scope", "user", "other", "true"))
    changes = json.loads(elsewhere.run(SKILLSYNC, "setup", "gemini", "--undo", "--json"))
    assert [one["action"] for one in changes] == ["remove"] * 4


def assert_inspects(machine: Machine, *command: str) -> None:
    tools = json.loads(machine.run(*command, "--method", "tools/list"))["tools"]
    assert {"search_skills", "get_skill", "publish_skill"} <= {tool["name"] for tool in tools}
    call = ("--method", "tools/call", "--tool-name", "get_skill", "--tool-arg", f"name={NAMES[0]}")
    skill = json.loads(machine.run(*command, *call))["structuredContent"]
    files = {file["path"]: file.get("content") for file in skill["files"]}
    assert files["SKILL.md"] == (EXAMPLES / "skills" / NAMES[0] / "SKILL.md").read_text()


def test_the_inspector_over_stdio(elsewhere: Machine) -> None:
    publish_examples(elsewhere)
    elsewhere.run(SKILLSYNC, "setup", "claude")
    chosen = ("--config", str(elsewhere.home / ".claude.json"), "--server", "skillsync")
    assert_inspects(elsewhere, *agent("mcp-inspector", "--cli", *chosen))


def test_the_inspector_over_http(machine: Machine) -> None:
    """The two share a network that has only loopback, where one can be made."""
    publish_examples(machine)
    machine.env.update(dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"))
    token = machine.run(SKILLSYNC, "token", "create", "ada@example.com").strip()
    fence = with_loopback()
    with subprocess.Popen(
        [*fence, SKILLSYNC, "serve", "--port", "0"],
        cwd=machine.project,
        env=machine.env,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1].rstrip("/") + "/mcp"
            as_user = ("--user", "--preserve-credentials") if "-rn" in fence else ()
            beside = ("nsenter", "--target", str(server.pid), "--net", *as_user) if fence else ()
            inspector = (*beside, str(HERE / "node_modules/.bin/mcp-inspector"), "--cli", url)
            header = f"Authorization: Bearer {token}"
            assert_inspects(machine, *inspector, "--transport", "http", "--header", header)
        finally:
            server.terminate()
            server.wait(TIMEOUT)
