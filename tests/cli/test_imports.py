"""Most tests fork a process that has imported everything, which would hide a circular import."""

import subprocess
import sys

EACH_FIRST = """
import importlib, pkgutil, sys
import skillsync.cli.commands as commands
for name in [one.name for one in pkgutil.iter_modules(commands.__path__, commands.__name__ + ".")]:
    for loaded in [one for one in sys.modules if one.partition(".")[0] == "skillsync"]:
        del sys.modules[loaded]
    print(importlib.import_module(name).__name__)
"""


def test_any_command_can_be_the_first_import(ann):
    done = subprocess.run([sys.executable, "-c", EACH_FIRST], env=ann.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert b"skillsync.cli.commands.install\n" in done.stdout
