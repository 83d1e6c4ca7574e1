"""The example skills, and the helper that their entry points use."""

import subprocess
import sys

import pytest

import skillsync
from tests.harness import ROOT
from tests.runtime.kit import publish, refused, stateful, stored

EXAMPLES = ROOT / "example-repo/skills"


def test_the_changelog_pipeline_on_a_real_log(here, repo, capfd):
    for name in ("parse-commits", "plan-release", "render-changelog", "changelog"):
        skillsync.publish(EXAMPLES / name)
    messages = (
        "feat(ui): show `<b>` as <b>",
        "chore: tidy",
        "fix: keep é",
        "refactor: drop v1\n\ncommit 1234567 began it.\n\nBREAKING CHANGE: it is gone",
        "Speed up [search]",
    )
    ids = [repo.commit(message=message)[:7] for message in messages]
    skillsync.Workspace().install("changelog")
    assert skillsync.run("changelog", {"log": repo.git("log"), "version": "v1.9.3"}) == {
        "version": "2.0.0",
        "markdown": f"## 2.0.0\n\n### Breaking changes\n\n- drop v1 ({ids[3]})\n\n"
        f"### Added\n\n- **ui:** show `<b>` as \\<b> ({ids[0]})\n\n"
        f"### Fixed\n\n- keep é ({ids[2]})\n\n### Changed\n\n- Speed up \\[search] ({ids[4]})\n",
    }
    plan = skillsync.compose("parse-commits", "plan-release")
    log = repo.git("log", "--oneline", "--decorate")
    assert plan.run({"log": log, "version": "1.9.3"})["version"] == "1.10.0"
    assert "(step 1 of 2) failed with exit code 1: `log` holds no" in refused(
        plan.run, {"log": "?"}
    )
    assert capfd.readouterr() == ("", "")


def test_flaky_tests_migrates_and_remembers(here):
    publish(here, "flaky-tests", stateful("state = data; out = None"))
    skillsync.run("flaky-tests", {"race": [True, False, True], "bug": [True, True]}, key="app")
    skillsync.publish(EXAMPLES / "flaky-tests")
    found = skillsync.run("flaky-tests", {"failed": ["race", "bug"], "passed": ["new"]}, key="app")
    assert found == {"flaky": ["race"], "failing": ["bug"]}
    tests = {"race": "PFPF", "bug": "PPF", "new": "P"}
    assert stored() == {("flaky-tests", "app"): ("2.0.0", {"tests": tests})}


@pytest.mark.parametrize(
    ("call", "given", "out", "err"),
    [
        ("lambda x: [print('a'), os.system('echo b'), x][2]", '"é"', '"é"\n', "a\nb\n"),
        ("lambda x: {x}", "1", "", "the result is not JSON"),
        ("lambda x, s: [x, s], stateful=True", '{"input": 1, "state": 2}', "", "returns a pair"),
        ("max, stateful=True", "1", "", "Add [state]"),
        ("lambda _: [m for m in sys.modules if m in ('typing', 'logging')]", "1", "[]\n", ""),
    ],
)
def test_the_helper(call, given, out, err):
    code = f"import os, sys, skillsync; skillsync.entry({call})"
    command = [sys.executable, "-Suc", code]
    done = subprocess.run(command, cwd=ROOT, input=given, capture_output=True, encoding="utf-8")
    assert (done.stdout, done.returncode) == (out, 0 if out else 1)
    assert err in done.stderr and "Traceback" not in done.stderr
