"""Runs the real command in a fork whose Nth write is fatal, or finds the disk full."""

import errno
import gc
import os
import signal
import sys

from skillsync.cli.main import run
from skillsync.workspace.disk import syscalls
from tests.launcher import serve

NOT_REACHED = 99
NEED_ROOM = {"os.mkdir", "os.link", "os.rename", "os.symlink", "write", "exchange"}
WRITES = NEED_ROOM | {"os.remove", "os.rmdir", "os.chmod", "subprocess.Popen", "exchanged"}


def attempt(arguments, env, fault=None, at=0, can_exchange=True):
    os.environ.clear()
    os.environ.update(env)
    steps = 0
    # Until it tries an exchange, a command that has none writes just what one that has does.
    is_counting = can_exchange

    def step(event, details):
        nonlocal steps
        if not is_counting or _changes_nothing(event, details):
            return
        if event == "open" and isinstance(details[0], str) and details[2] & os.O_CREAT:
            event = "write"
        if fault and event in (WRITES if fault == "kill" else NEED_ROOM):
            steps += 1
            if steps >= at and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if steps >= at:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def write(descriptor, data, real=os.write):
        step("write", ())
        return real(descriptor, data)

    def exchange(destination, staged, real=syscalls.exchange):
        nonlocal is_counting
        is_counting = True
        step("exchange", ())
        swapped = can_exchange and real(destination, staged)
        step("exchanged", ())
        return swapped

    syscalls.exchange = exchange
    if fault:
        os.write = write
        sys.addaudithook(step)
    gc.disable()  # the command is over before collecting could matter
    code = run(arguments)
    return NOT_REACHED if fault and steps < at else code


def _changes_nothing(event, details):
    """Return whether a write makes what is there, or removes what is not."""
    if event in ("os.mkdir", "os.remove") and details[-1] in (None, -1):
        return os.path.lexists(details[0]) == (event == "os.mkdir")
    is_by_name = event == "open" and isinstance(details[0], str)
    return is_by_name and not details[2] & os.O_TRUNC and os.path.exists(details[0])


if __name__ == "__main__":
    serve(attempt)
