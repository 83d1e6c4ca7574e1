"""The known agents, played by programs that print what the real ones printed.

`streams/` was recorded from the releases in `tests/outside`, less the keys that nothing reads.
"""

import json
import os
import shlex
from pathlib import Path
from threading import Event

import pytest

from skillsync.evals.agents import choosing
from skillsync.support.errors import Error
from tests.harness import write

each_agent = pytest.mark.parametrize("name", choosing.NAMES)
SKILL = ".agents/skills/tune-up/SKILL.md"


def recorded(name, what):
    return (Path(__file__).with_name("streams") / f"{name}-{what}.jsonl").read_text("utf-8")


@pytest.fixture
def install(home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    return lambda name, script: write(home / "bin", {name: f"#!/bin/sh\n{script}\n"})


@pytest.fixture
def replay(home, project, install):
    def run(name, stream, then=""):
        write(home, {"stream": stream.replace("/work-1/project", str(project))})
        install(name, f"cat {home}/stream; {then}")
        return choosing.named(name, None, ()).ask("Hello", project, 30, Event())

    return run


@each_agent
@pytest.mark.parametrize(("what", "loads"), [("load", ("tune-up",)), ("failed-load", ())])
def test_a_load_counts_if_it_worked(replay, name, what, loads):
    reply = replay(name, f"A plugin's greeting.\n{recorded(name, what)}")
    assert (reply.answer, reply.error, reply.tokens) == ("Final.", None, 220)
    assert (reply.loads, reply.actions, reply.refusals) == (loads, (), 0)


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_a_refusal_is_counted_and_its_paths_are_relative(replay, name):
    paths = "/work-1/project/made.txt /work-1/project"
    reply = replay(name, recorded(name, "refusal").replace("touch made.txt", f"touch {paths}"))
    [action] = reply.actions
    assert action.endswith(' {"command": "touch made.txt ."} (refused)')
    assert (reply.refusals, reply.error) == (1, None)


@each_agent
def test_a_rate_limit_is_an_error_despite_exit_code_0(replay, name):
    reply = replay(name, recorded(name, "rate-limit"))
    assert "429" in reply.error
    assert reply.answer == ""


@each_agent
@pytest.mark.parametrize("lines", [0, -1])
def test_a_stream_that_ends_early_is_an_error(replay, name, lines):
    stream = "".join(recorded(name, "load").splitlines(keepends=True)[:lines])
    assert replay(name, stream, "echo why >&2").error == "ended with no final result: why"


@pytest.mark.parametrize("last", ['{"type": "result", "is_er', '{"type": "result"}'])
def test_a_damaged_result_is_an_error(replay, last):
    assert "cannot read" in replay("claude", recorded("claude", "load") + last).error


@pytest.mark.parametrize(
    ("then", "error"),
    [
        ("exit 2", "failed with exit code 2"),
        ("head -c 17000000 /dev/zero", "printed more than 16 MiB"),
    ],
)
def test_a_bad_ending_after_the_result_is_an_error(replay, then, error):
    assert replay("codex", recorded("codex", "load"), then).error == error


@pytest.mark.parametrize(
    ("script", "output", "loads", "actions"),
    [
        (f"sed -n '1,200p' '/work-1/project/{SKILL}'", "text", ("tune-up",), 0),
        (f"cat {SKILL} && ls missing", "text\nls: missing: No such file", ("tune-up",), 1),
        ("cat SKILL.md", "---\nname: Tune Up\n---\nname: example", ("tune-up",), 0),
        (f"ls {SKILL}", SKILL, (), 1),
        (f"cat notes >{SKILL}; echo saved", "saved", (), 1),
    ],
)
def test_codex_loads_a_skill_by_reading_it(replay, script, output, loads, actions):
    events = [json.loads(line) for line in recorded("codex", "load").splitlines()]
    command = shlex.join(["/bin/bash", "-lc", script])
    events[-3]["item"].update(command=command, aggregated_output=output)
    reply = replay("codex", "\n".join(map(json.dumps, events)))
    assert (reply.loads, len(reply.actions)) == (loads, actions)


@each_agent
def test_the_prompt_is_input_and_the_users_arguments_come_last(home, project, install, name):
    install(name, f'cat >{home}/input; printf "%s\\n" "$@" >{home}/arguments')
    choosing.named(name, "large", ["--one", "a b"]).ask("--help", project, 30, Event())
    assert (home / "input").read_text() == "--help"
    assert (home / "arguments").read_text().endswith("\n--model\nlarge\n--one\na b\n")


def test_the_fingerprint_follows_what_decides_a_reply(home, install, monkeypatch):
    def fingerprint(model=None, *arguments):
        return choosing.named("claude", model, arguments).fingerprint()

    install("claude", "echo 1.0")
    seen = [fingerprint(), fingerprint("large"), fingerprint(None, "--effort=low")]
    write(home, {".claude/settings.json": '{"theme": "dark"}'})
    assert fingerprint() == seen[0]
    write(home, {".claude/settings.json": '{"model": "large"}'})
    seen.append(fingerprint())
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://models.invalid")
    seen.append(fingerprint())
    install("claude", "echo 1.1")
    assert len({*seen, fingerprint()}) == 6
    install("claude", "echo broken >&2; exit 1")
    with pytest.raises(Error, match="`claude --version` failed with exit code 1: broken"):
        fingerprint()


def test_only_what_is_on_path_can_be_chosen(home, install, monkeypatch):
    install("gemini", "")
    monkeypatch.setenv("PATH", str(home / "bin"))
    assert choosing.installed() == ["gemini"]
    with pytest.raises(Error, match="the codex program is not on PATH"):
        choosing.named("codex", None, ())
