"""Run the commonest commands in a launcher, so that its forks start warm.

Each fork would otherwise compile the same patterns, set up the same libraries and specialise the
same bytecode, which is a tenth of a short command.
"""

import functools
import gc
import os
import subprocess
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from skillsync.cli.main import run
from skillsync.git.hosts import source_syntax

_COMMANDS = ("publish ../s --json", "install s", "update", "status", "list")
_ROUNDS = 3
_GIT_SETTINGS = "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n"


def rehearse():
    """Leave the forks no open file and no cached answer from the rehearsal's home."""
    caches = [one for one in gc.get_objects() if type(one) is functools._lru_cache_wrapper]
    gc.freeze()  # freeing the imports' garbage would scatter each fork's writes over more pages
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as home,
        open(os.devnull, "w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        _run_commands(Path(home))
    tempfile.tempdir = None
    for cache in caches:
        if cache.__module__.startswith("skillsync"):
            cache.cache_clear()
    gc.collect()


def _run_commands(home):
    """One that fails here only warms less, and is for the tests to report."""
    # No fork keeps the launcher's environment.
    os.environ["HOME"] = os.environ["SKILLSYNC_SYSTEM_CONFIG_DIR"] = str(home)
    os.environ["GIT_CONFIG_NOSYSTEM"] = "1"
    (home / ".gitconfig").write_text(_GIT_SETTINGS)
    (home / "s").mkdir()
    for arguments in (["--bare", "team.git"], ["project"]):
        subprocess.run(["git", "init", "-q", "--template=", *arguments], cwd=home, check=True)
    with chdir(home / "project"):
        run(["registry", "add", "team", "../team.git"])
        for number in range(_ROUNDS):
            (home / "s/SKILL.md").write_text(f"---\nname: s\ndescription: Use it.\n---\n{number}\n")
            for command in _COMMANDS:
                run(command.split())
    source_syntax.parse("http://127.0.0.1/team/skills.git", home)  # for the patterns of a URL
