"""A few fixed episodes. `make simulate` is the long run."""

import subprocess
import sys

from tests.harness import ROOT


def test_the_promises_hold(tmp_path):
    # Hypothesis draws on the constants of every imported module, so only in a process of its own
    # does a seed always give the same steps.
    options = ["--seed", "1", "--steps", "180", "--length", "60", "--failures", tmp_path]
    command = [sys.executable, "-m", "tests.simulation", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
