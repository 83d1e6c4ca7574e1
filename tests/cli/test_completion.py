import os
import pty
import select
import shlex
import subprocess

import pytest

from tests.harness import COMMAND, write


def completed(person, *typed):
    """Press Tab after each text in an interactive bash, and return the lines that result."""
    program = write(person.home / "bin", {"skillsync": f'#!/bin/sh\n{shlex.join(COMMAND)} "$@"\n'})
    setup = 'eval "$(skillsync completion bash)"\nPROMPT_COMMAND="echo ready:"\n'
    start = write(person.home, {"rc": setup}) / "rc"
    env = person.env | {"PATH": f"{program}:{person.env['PATH']}", "TERM": "dumb"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    bash = subprocess.Popen(
        ["bash", "--rcfile", start], cwd=person.project, env=env, start_new_session=True, **streams
    )

    def await_prompt():
        shown = b""
        while b"ready:" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536)

    try:
        await_prompt()
        for text in typed:
            # Ctrl-A goes back to turn the completed line into one that only records itself.
            os.write(ours, f"skillsync {text}\t\x01echo >>~/lines \n".encode())
            await_prompt()
    finally:
        bash.kill()
        bash.wait()
        os.close(ours)
        os.close(theirs)
    lines = (person.home / "lines").read_text().splitlines()
    return [line.removeprefix("skillsync ") for line in lines]


def test_bash_completes_commands_skills_and_paths(ann, team):
    ann.run("publish", ann.skill("code-review"), ann.skill("code-style"))
    ann.run("install", "code-style")
    (ann.project / "drafts").mkdir()
    expected = {
        "unpub": "unpublish",
        "install code-r": "install code-review",
        "show team:code-r": "show team:code-review",
        "log --from team code-s": "log --from team code-style",
        "uninstall c": "uninstall code-style",
        "-C ~ -C project uninstall c": f"-C {ann.home} -C project uninstall code-style",
        "install --target=age": "install --target=agents",
        "install ./dr": "install ./drafts/",
        "publish dr": "publish drafts/",
    }
    assert completed(ann, *expected) == list(expected.values())


def test_trouble_stays_out_of_the_command_line(ann):
    write(ann.config, {"config.toml": "not toml"})
    asking = {"COMP_WORDS": "skillsync show c", "COMP_CWORD": "2"}
    for words in (asking, {"COMP_WORDS": "skillsync -C missing show c", "COMP_CWORD": "4"}):
        ran = ann.run(env=words | {"_SKILLSYNC_COMPLETE": "zsh_complete"})
        assert (ran.out.strip(), ran.err) == ("", "")


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(ann, shell):
    assert f"_SKILLSYNC_COMPLETE={shell}_complete" in ann.run("completion", shell).out
