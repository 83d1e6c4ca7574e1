"""The simulation's end of `launcher`: short commands, and those that run until stopped."""

import atexit
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from tests.forks import Forks
from tests.harness import AS_USER, STARTUP, checked, eventually

KILLED = -signal.SIGKILL


def _forks(preload=""):
    env = STARTUP | {"PATH": os.environ["PATH"], "PRELOAD": preload, "PYTHONHASHSEED": "0"}
    forks = Forks("tests.simulation.launcher", env, AS_USER)
    atexit.register(forks.close)
    return forks


_SHORT = _forks()
_LONG = _forks("skillsync.daemon skillsync.hosting skillsync.server")


def run(person, arguments, cwd=None, forks=_SHORT, **faults):
    """Fails on a traceback, and accepts any exit code."""
    request = {"arguments": list(map(str, arguments)), "env": person.env, "skew": person.skew}
    return checked(*forks.ask(cwd or person.project, **request, **faults), None)


@contextmanager
def running(person, *arguments):
    """Yields a function that gives the lines of output so far. The command must end cleanly."""
    log = person.home / "running.log"
    log.unlink(missing_ok=True)

    def lines():
        assert not done.done(), f"`{arguments[0]}` ended by itself: {done.result().err}"
        return log.read_text().split("\n")[1:-1]

    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(run, person, arguments, person.home, _LONG, log=str(log))
        eventually(lambda: done.done() or "\n" in log.read_text())
        try:
            yield lines
        finally:
            if not done.done():
                with suppress(ProcessLookupError):
                    os.kill(int(log.read_text().split()[0]), signal.SIGTERM)
    ran = done.result()
    assert ran.code in (0, -signal.SIGTERM), f"`{arguments[0]}` exited {ran.code}: {ran.err}"
