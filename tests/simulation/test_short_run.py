"""A few fixed episodes. `make simulate` is the long run."""

import subprocess
import sys

from tests.harness import ROOT

_OF_ROLLOUTS = ("revision_rolls_out", "revision_is_halted", "time_passes", "ask_for_progress")


def test_the_promises_hold(tmp_path):
    # Hypothesis draws on the constants of every imported module, so only in a process of its own
    # does a seed always give the same steps.
    options = ["--seed", "4", "--steps", "100", "--length", "40", "--failures", tmp_path]
    command = [sys.executable, "-m", "tests.simulation", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    missing = [kind for kind in _OF_ROLLOUTS if kind not in done.stdout]
    assert not missing, f"choose a seed that also takes {missing}"
