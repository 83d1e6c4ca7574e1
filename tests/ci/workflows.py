"""Runs the `run:` steps of an example workflow as GitHub's runner would."""

import re
import subprocess

import yaml

from tests.harness import AS_USER, ROOT, Ran, command_for_scripts, write

# `pipx install` puts the command under test on the PATH.
PIPX = """#!/bin/sh
test "$*" = "install git+file:///skillsync" && cp "$HOME/skillsync" "$HOME/bin/"
"""
GH = """#!/bin/sh
case "$1 $2" in
"auth git-credential") printf 'username=ci\\npassword=%s\\n' "$GH_TOKEN" ;;
"pr list") if test -e "$HOME/../pull-requests"; then echo 1; else echo 0; fi ;;
"pr create") echo "$*" >> "$HOME/../pull-requests" ;;
*) exit 2 ;;
esac
"""


def prepare(runner):
    skillsync = f'#!/bin/sh\nexec {command_for_scripts()} "$@"\n'
    write(runner.home, {"bin/pipx": PIPX, "bin/gh": GH, "skillsync": skillsync})
    runner.env["PATH"] = f"{runner.home}/bin:{runner.env['PATH']}"
    # A runner with a helper that writes down every password that works.
    runner.git("config", "--global", "credential.helper", "store")


def steps(name):
    (job,) = yaml.safe_load((ROOT / "docs/ci" / name).read_text())["jobs"].values()
    return job["steps"]


def run(runner, steps, context):
    """Stops at the first step that fails. The project is already checked out."""

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text)

    ran = Ran(0, b"", "")
    for step in steps:
        if "uses" in step:
            assert step["uses"].startswith("actions/checkout@")
            assert step["with"] == {"persist-credentials": False}
            continue
        done = subprocess.run(
            [*AS_USER, "bash", "-e", "-c", expand(step["run"])],
            cwd=runner.project,
            env=runner.env | {key: expand(value) for key, value in step.get("env", {}).items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=180,
        )
        ran = Ran(done.returncode, ran.stdout + done.stdout, ran.err + done.stderr.decode())
        if ran.code:
            break
    return ran
