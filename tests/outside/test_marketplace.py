"""The real Claude Code and Codex install a registry's generated marketplace, and follow it."""

import json

import pytest

from tests.harness import skill_md, write
from tests.outside import test_agents
from tests.outside.test_agents import SKILLSYNC, Machine, agent, codex

machine = test_agents.machine

URL = "https://git.example.test/team.git"


def claude_skills(machine: Machine) -> dict[str, str]:
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    asked = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    lines = machine.run(*agent("claude", "-p", *streams), typed=f"{json.dumps(asked)}\n")
    [answer] = (
        one for one in map(json.loads, lines.splitlines()) if one["type"] == "control_response"
    )
    return {one["name"]: one["description"] for one in answer["response"]["response"]["commands"]}


def loaded(machine: Machine, program: str) -> dict[str, str]:
    """Return the last word of the description of each skill that our plugins give."""
    if program == "claude":
        found = claude_skills(machine)
    else:
        found = {one.name: one.description for one in codex(machine)}
    ours = ("acme:", "docs:")
    return {name: about.split()[-1] for name, about in found.items() if name.startswith(ours)}


@pytest.mark.parametrize(
    ("program", "install", "updates"),
    [
        ("claude", "install", ["marketplace update acme", "update acme@acme", "update docs@acme"]),
        ("codex", "add", ["marketplace upgrade acme"]),
    ],
)
def test_a_plugin_installs_and_follows_publishes(
    machine: Machine, program: str, install: str, updates: list[str]
) -> None:
    def publish(name: str, word: str, *more: str) -> None:
        text = skill_md(name).replace(f"{name}.", word)
        machine.run(SKILLSYNC, "publish", write(machine.home / name, {"SKILL.md": text}), *more)

    def plugin(words: str) -> None:
        machine.run(*agent(program, "plugin", *words.split()))

    team, clone = machine.home / "team.git", machine.home / "clone"
    # Git reads the URL from the disk, so the agent clones as from a host, with no network.
    machine.run("git", "config", "--global", f"url.{team}.insteadOf", URL)
    machine.run(SKILLSYNC, "init", team)
    machine.run("git", "clone", "-q", team, clone)
    write(clone, {"registry.toml": '[collections]\ndocs = ["writing/*"]\n'})
    for words in ("add -A", "commit -qm Collections", "push -q origin HEAD"):
        machine.run("git", "-C", clone, *words.split())
    machine.run(SKILLSYNC, "registry", "marketplace", "on", "--name", "acme")
    publish("tidy", "one")
    publish("risky", "one")
    publish("report", "one", "--folder", "writing/long")

    plugin(f"marketplace add {URL}")
    for name in ("acme", "docs"):
        plugin(f"{install} {name}@acme")
    first = dict.fromkeys(("acme:tidy", "acme:risky", "acme:report", "docs:report"), "one")
    assert loaded(machine, program) == first

    publish("tidy", "two")
    publish("letter", "one", "--folder", "writing")
    machine.run(SKILLSYNC, "yank", "risky@r1", "--reason", "Wrong")
    if program == "claude":  # Codex may update by itself as it starts
        assert loaded(machine, program) == first
    for words in updates:
        plugin(words)
    assert loaded(machine, program) == {
        "acme:tidy": "two",
        **dict.fromkeys(("acme:report", "acme:letter", "docs:report", "docs:letter"), "one"),
    }
