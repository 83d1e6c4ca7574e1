"""Run the `console` blocks of the README and the tutorial, and compare the output that they show.

A page's commands run in one shell, and each must succeed. Dates and Git ids may vary, and a line
of `...` stands for any lines. After rewording a message, paste the new output into the pages with

    REFRESH_MANUAL=1 .venv/bin/pytest tests/cli/test_manual.py
"""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from tests.harness import ROOT, command_for_scripts, skill_md, write

SHOWN_HOME = "/home/you"
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
STEP = re.compile(
    r"^\$ (?P<command>.*<<'EOF'\n(?s:.*?)^EOF|.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE
)
VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}Z|\b[0-9a-f]{7,64}\b")


@dataclass
class Step:
    """A command on a page, the output shown for it, and where that output is in the page."""

    command: str
    shown: str
    span: tuple[int, int]


def steps_of(text):
    return [
        Step(found["command"], found["output"], found.span("output"))
        for block in BLOCK.finditer(text)
        for found in STEP.finditer(text, *block.span(1))
    ]


def matches(shown, printed):
    """Say whether a command printed what the page shows."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n"
        for line in VARYING.sub("?", shown).splitlines()
    )
    return re.fullmatch(pattern, VARYING.sub("?", printed)) is not None


def run_in_one_shell(commands, machine):
    """Return what each command printed, on either stream, as a page would show it."""
    script = f'set -e\nskillsync() {{ {command_for_scripts()} "$@"; }}\n'
    script += "".join(f"{command}\nprintf '\\0'\n" for command in commands)
    # The tutorial changes person by changing HOME, so skillsync's folders must follow that.
    fixed = {f"SKILLSYNC_{kind}_DIR" for kind in ("CONFIG", "DATA", "CACHE")}
    env = {key: value for key, value in machine.env.items() if key not in fixed}
    ran = subprocess.run(
        ["sh", "-c", script],
        cwd=machine.project,
        env=env | {"GIT_ALLOW_PROTOCOL": "file"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    output = re.sub(r" +\n", "\n", ran.stdout.replace(str(machine.home), SHOWN_HOME))
    *printed, unfinished = output.split("\0")
    assert ran.returncode == 0, f"$ {commands[len(printed)]}\n{unfinished}"
    return printed


def check_page(page, machine):
    text = page.read_text()
    steps = steps_of(text)
    assert steps, f"{page} shows no command"
    printed = run_in_one_shell([step.command for step in steps], machine)
    wrong = [
        (step, output)
        for step, output in zip(steps, printed, strict=True)
        if not matches(step.shown, output)
    ]
    if wrong and os.environ.get("REFRESH_MANUAL"):
        for step, output in reversed(wrong):
            start, end = step.span
            text = text[:start] + output + text[end:]
        page.write_text(text)
        return
    assert not wrong, "Set REFRESH_MANUAL=1 to update the page.\n" + "".join(
        f"\n$ {step.command}\nThe page shows:\n{step.shown}It printed:\n{output}"
        for step, output in wrong
    )


def test_the_readme_shows_what_its_example_prints(ann):
    # The harness sends https://github.com/ to this folder.
    ann.git("init", "-q", "--bare", ann.home / "no-network/acme/skills.git")
    write(ann.home / "code-review", {"SKILL.md": skill_md("code-review")})
    check_page(ROOT / "README.md", ann)


def test_the_tutorial_shows_what_its_commands_print(ann):
    check_page(ROOT / "docs/tutorial.md", ann)


@pytest.mark.parametrize(
    ("session", "complaint"),
    [
        ("$ echo r2\nr1\n", "It printed:\n *r2"),
        ("$ echo warning >&2\n", "It printed:\n *warning"),
        ("$ echo one; echo two\n...\none\n", "It printed:\n *one"),
        ("$ true\n$ false\n", r"\$ false"),
        ("", "shows no command"),
    ],
)
def test_a_wrong_page_fails(ann, monkeypatch, session, complaint):
    monkeypatch.delenv("REFRESH_MANUAL", raising=False)
    write(ann.home, {"page.md": f"```console\n{session}```\n"})
    with pytest.raises(AssertionError, match=complaint):
        check_page(ann.home / "page.md", ann)
