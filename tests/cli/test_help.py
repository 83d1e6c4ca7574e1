"""Finding one's way: the first page of help, suggestions, and picking from a list."""

import subprocess
import sys

import click
import pytest

from skillsync.cli import main
from tests.harness import skill_md

IMPORTED = """
import sys
from skillsync.cli.main import run
run(["--help"])
sys.exit(any(name.startswith("skillsync.cli.commands") for name in sys.modules))
"""


def test_help_fits_a_screen_names_every_command_and_imports_none(ann):
    env = ann.env | {"COLUMNS": "80"}
    shown = subprocess.check_output([sys.executable, "-c", IMPORTED], env=env, text=True)
    lines = shown.splitlines()
    assert len(lines) <= 32 and max(map(len, lines)) <= 80
    first = lines[lines.index("Start here:") + 1 :][:5]
    assert [line.split()[0] for line in first] == ["publish", "install", "log", "daemon", "join"]
    assert set(main.cli.list_commands(click.Context(main.cli))) <= {*shown.replace(",", "").split()}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("add tidy", "install"),
        ("remove", "uninstall"),
        ("remvoe", "uninstall"),
        ("upgrade", "update"),
        ("ls", "list"),
        ("info", "show"),
        ("pull", "update"),
        ("history", "log"),
        ("lgo", "log"),
        ("instal", "install"),
        ("pub", "publish"),
        ("stop", "daemon stop"),
        ("registry rm team", "registry remove"),
        ("daemon strat", "daemon start"),
        ("access group rm", "access group remove"),
        ("xyzzy", None),
    ],
)
def test_an_unknown_command_gets_the_right_suggestion(capsys, typed, meant):
    assert main.run(typed.split()) == 2
    guess = capsys.readouterr().err.partition("Did you mean ")[2]
    assert guess == (f"`skillsync {meant}`?\n" if meant else "")


def test_a_bare_source_is_picked_from_on_a_terminal_and_nowhere_else(ann, repo):
    skills = {f"skills/s{n:02}/SKILL.md": skill_md(f"s{n:02}") for n in range(1, 31)}
    odd = '---\nname: tidy\ndescription: "Sweeps \\e[2J[red]floors\\n 99  forged"\n---\n'
    repo.commit(skills | {"skills/tidy/SKILL.md": odd})
    assert ann.run("install", "--from", repo, "--dry-run").out.count("Would install") > 1
    assert "no skill was picked" in ann.on_terminal("install", "--from", repo, typed="q\n", code=1)
    assert not (ann.project / "skillsync.toml").exists()

    typed = "\nsweeps\n32\nunheard\n31, 2-3 s30\n"
    shown = ann.on_terminal("install", "--from", repo, typed=typed, env={"LINES": "16"})
    assert "Showing 10 of 31" in shown and "Use for s20." in shown and "s21" not in shown
    assert r"Sweeps \x1b[2J[red]floors 99 forged" in shown and "\x1b[2J" not in shown
    assert "from 1 to 31" in shown and "Nothing matches 'unheard'" in shown
    assert list(ann.locked()) == ["s02", "s03", "s30", "tidy"]
