"""Real agents find what skillsync installs. None needs a model, a login or the network.

Run with `npm install --prefix tests/outside && pytest tests/outside`.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from tests.skill.checks.loading_cases import CASES

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "example-repo"
NAMES = sorted(file.parent.name for file in EXAMPLES.glob("skills/*/SKILL.md"))
SKILLSYNC = Path(sys.executable).with_name("skillsync")
TARGETS = (".agents", ".claude")
TIMEOUT = 120


class Listed(NamedTuple):
    name: str
    path: Path
    description: str


Listing = list[Listed]


@dataclass(frozen=True)
class Machine:
    home: Path
    project: Path
    env: dict[str, str]

    def run(self, *command: str | Path, typed: str = "") -> str:
        # A file, because a program that exits early can lose the end of what it wrote to a pipe.
        with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
            subprocess.run(
                command,
                cwd=self.project,
                env=self.env,
                input=typed.encode(),
                stdout=output,
                timeout=TIMEOUT,
                check=True,
            )
            output.seek(0)
            return output.read()


@cache
def without_network() -> tuple[str, ...]:
    """Return a command prefix that removes the network, or none, which leaves only the proxy."""
    if shutil.which("unshare"):
        for prefix in (("unshare", "-n"), ("unshare", "-rn")):
            if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode == 0:
                return prefix
    return ()


def agent(name: str, *args: str) -> list[str]:
    executable = HERE / "node_modules/.bin" / name
    if not executable.exists():
        pytest.fail(f"{name} is missing: run `npm install --prefix tests/outside`")
    return [*without_network(), str(executable), *args]


@contextmanager
def codex_server(machine: Machine) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        agent("codex", "app-server"),
        cwd=machine.project,
        env=machine.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as server:

        def stop() -> None:
            # The whole group, because the npm launcher runs the server as its child.
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)

        deadline = threading.Timer(TIMEOUT, stop)
        deadline.start()
        try:
            yield server
        finally:
            deadline.cancel()
            stop()


def send(server: subprocess.Popen[str], **message: object) -> None:
    print(json.dumps(message), file=server.stdin, flush=True)


def ask(server: subprocess.Popen[str], method: str, **params: object) -> Any:
    send(server, id=method, method=method, params=params)
    assert server.stdout
    for reply in map(json.loads, server.stdout):
        if reply.get("id") == method:
            assert "result" in reply, reply
            return reply["result"]
    pytest.fail(f"Codex did not answer {method}")


def codex(machine: Machine) -> Listing:
    with codex_server(machine) as server:
        ask(server, "initialize", clientInfo={"name": "skillsync-tests", "version": "0"})
        send(server, method="initialized")
        [found] = ask(server, "skills/list", cwds=[str(machine.project)], forceReload=True)["data"]
    return [
        Listed(skill["name"], Path(skill["path"]), skill["description"])
        for skill in found["skills"]
        if skill["enabled"] and skill["scope"] != "system"
    ]


def opencode(machine: Machine) -> Listing:
    skills = json.loads(machine.run(*agent("opencode", "debug", "skill")))
    return [
        Listed(s["name"], Path(s["location"]), s.get("description", ""))
        for s in skills
        if s["location"] != "<built-in>"
    ]


def gemini(machine: Machine) -> Listing:
    output = machine.run(*agent("gemini", "skills", "list"))
    names = re.findall(r"^(.*) \[Enabled\]$", output, re.MULTILINE)
    paths = re.findall(r"^ +Location: +(.+)$", output, re.MULTILINE)
    descriptions = re.findall(r"^  Description:(.*)$", output, re.MULTILINE)
    return [Listed(*one) for one in zip(names, map(Path, paths), descriptions, strict=True)]


def copilot(machine: Machine) -> Listing:
    skills = json.loads(machine.run(*agent("copilot", "skill", "list", "--json")))
    return [
        Listed(skill["name"], Path(skill["path"], "SKILL.md"), skill["description"])
        for skill in skills
        if skill["source"] != "builtin"
    ]


def pi(machine: Machine) -> Listing:
    command = agent("pi", "--mode", "rpc", "--offline", "--approve", "--no-session")
    answer = json.loads(machine.run(*command, typed='{"type": "get_commands"}\n'))
    return [
        Listed(
            one["name"].removeprefix("skill:"), Path(one["sourceInfo"]["path"]), one["description"]
        )
        for one in answer["data"]["commands"]
        if one["source"] == "skill"
    ]


def claude(machine: Machine) -> Listing:
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    asked = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    lines = machine.run(
        *agent("claude", "-p", *streams), typed=f"{json.dumps(asked)}\n"
    ).splitlines()
    [answer] = (one for one in map(json.loads, lines) if one["type"] == "control_response")
    roots = {"project": machine.project, "user": machine.home}
    listing = []
    for one in answer["response"]["response"]["commands"]:
        if root := roots.get(one.get("source")):
            folder = one.get("aliases", [one["name"]])[0]
            path = root / ".claude/skills" / folder / "SKILL.md"
            listing.append(Listed(one["name"], path, one["description"]))
    return listing


LISTERS = [claude, codex, gemini, opencode, copilot, pi]


@pytest.fixture
def machine(tmp_path: Path) -> Iterator[Machine]:
    home, project, temporary = (tmp_path.resolve() / name for name in ("user", "work", "temporary"))
    for folder in (home, project, temporary):
        folder.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    with socket.socket() as refusing:
        # Bound but not listening, so every connection is refused at once.
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "DO_NOT_TRACK": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "SKILLSYNC_SEARCH_MODEL": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "npm_config_offline": "true",  # or opencode, with a plugin, tries npm for 70 seconds
            **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        }
        scratch = Machine(home, project, env)
        scratch.run("git", "init", "--quiet")
        yield scratch


def assert_lists_examples(listing: Listing, root: Path) -> None:
    assert sorted(one.name for one in listing) == NAMES
    for name, path, _ in listing:
        assert path in [root / target / "skills" / name / "SKILL.md" for target in TARGETS]


@pytest.mark.parametrize("list_skills", LISTERS)
class TestAgent:
    def test_lists_skills_copied_by_hand(
        self, machine: Machine, list_skills: Callable[[Machine], Listing]
    ) -> None:
        """The control: if this fails too, the agent has changed, not skillsync."""
        assert list_skills(machine) == []
        target = ".claude" if list_skills is claude else ".agents"
        shutil.copytree(EXAMPLES / "skills", machine.project / target / "skills")
        assert_lists_examples(list_skills(machine), machine.project)

    @pytest.mark.parametrize("flags", [[], ["-g"]], ids=["project", "user"])
    def test_lists_exactly_what_is_installed(
        self, machine: Machine, list_skills: Callable[[Machine], Listing], flags: list[str]
    ) -> None:
        root = machine.home if flags else machine.project
        machine.run(SKILLSYNC, "init", machine.home / "team.git", "--from", EXAMPLES)
        machine.run(SKILLSYNC, "install", "--all", *flags)
        assert_lists_examples(list_skills(machine), root)

    @pytest.mark.parametrize("flags", [[], ["-g"]], ids=["project", "user"])
    @pytest.mark.parametrize("target", ["claude", "agents"])
    def test_misses_just_what_status_says(
        self,
        machine: Machine,
        list_skills: Callable[[Machine], Listing],
        target: str,
        flags: list[str],
    ) -> None:
        """An agent that does not read the target is never named, and finds nothing there."""
        source = machine.home / "source"
        for name, case in CASES.items():
            (source / name).mkdir(parents=True)
            (source / name / case.file).write_bytes(case.content(name))
        machine.run(SKILLSYNC, "install", "--all", "--from", source, "--target", target, *flags)
        copies = json.loads(machine.run(SKILLSYNC, "status", "--json", *flags))
        assert {copy["name"] for copy in copies} == CASES.keys()
        said = {
            copy["name"]
            for copy in copies
            if list_skills.__name__ in (miss["agent"] for miss in copy["missed_by"])
        }
        loaded = {
            one.path.parent.name
            for one in list_skills(machine)
            if one.name and re.search("Described|2024", one.description)
        }
        assert loaded == (CASES.keys() - said if said else set())


def test_pi_needs_the_ignore_file_that_a_sync_brings_back(machine: Machine) -> None:
    machine.run(SKILLSYNC, "init", machine.home / "team.git", "--from", EXAMPLES)
    machine.run(SKILLSYNC, "install", "--all")
    own = machine.project / ".agents/skills/.ignore"
    assert machine.run("git", "status", "--porcelain", *TARGETS) == ""
    own.write_text(f"{NAMES[0]}/\n")
    assert pi(machine) == []
    machine.run(SKILLSYNC, "sync")
    assert sorted(one.name for one in pi(machine)) == NAMES[1:]
    own.with_name(".gitignore").write_text("*\n!.gitignore\n")
    machine.run("git", "add", own.with_name(".gitignore"))
    own.write_text("!*\n")
    assert_lists_examples(pi(machine), machine.project)
    own.unlink()
    machine.run(SKILLSYNC, "sync")
    assert_lists_examples(pi(machine), machine.project)
