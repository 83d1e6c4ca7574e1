"""Run commands through `launcher`: short ones, and those that run until they are stopped."""

import signal
import tempfile
from contextlib import contextmanager
from subprocess import PIPE

from tests.forks import wait_for_output
from tests.harness import AS_USER, SERVER_MODULES, checked, finish, launcher

KILLED = -signal.SIGKILL
_LAUNCHER = launcher("tests.simulation.launcher", AS_USER, PYTHONHASHSEED="0")
_SERVER_LAUNCHER = launcher(
    "tests.simulation.launcher", AS_USER, SERVER_MODULES, PYTHONHASHSEED="0"
)


def warm_up():
    """Have both launchers begin their imports, side by side."""
    _LAUNCHER.address()
    _SERVER_LAUNCHER.address()


def run(person, arguments, cwd=None, stdin="", **faults):
    """Run a command to its end. Fail on a traceback, but accept any exit code."""
    with tempfile.TemporaryFile(buffering=0) as typed:
        typed.write(stdin.encode())
        typed.seek(0)
        return finish(_start(person, arguments, cwd or person.project, stdin=typed, **faults), None)


def start_server(machine, tokens, log):
    """Start a server that polls once, and again for each letter on its standard input."""
    arguments = ["serve", "--port", 0, "--interval", 86400, "--tokens", tokens]
    return _start(machine, arguments, machine.home, stdin=PIPE, stderr=log, paced=True)


@contextmanager
def running(person, *arguments):
    """Yield a function that gives the lines of output so far. The command must end cleanly."""
    out, err = person.home / "running.log", person.home / "running.err"

    def lines():
        assert child.poll() is None, f"`{arguments[0]}` ended by itself: {err.read_text()}"
        return out.read_text().split("\n")[:-1]

    with out.open("wb") as stdout, err.open("wb") as stderr:
        child = _start(person, arguments, person.home, stdout=stdout, stderr=stderr)
    try:
        yield lines
    finally:
        child.terminate()
        code, _, _ = wait_for_output(child)
    ran = checked(code, b"", err.read_bytes(), None)
    assert ran.code in (0, -signal.SIGTERM), f"`{arguments[0]}` exited {ran.code}: {ran.err}"


def _start(person, arguments, cwd, **options):
    chosen = _SERVER_LAUNCHER if arguments[0] == "serve" else _LAUNCHER
    arguments = list(map(str, arguments))
    return chosen.start(cwd, arguments=arguments, env=person.env, skew=person.skew, **options)
