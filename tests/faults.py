"""Runs the real command in a fork whose Nth write is fatal, or finds the disk full.

Reads one JSON request a line and answers each with the exit code. Forking saves the imports.
"""

import errno
import gc
import importlib
import json
import os
import pkgutil
import signal
import sys

import skillsync.git
import skillsync.registry
import skillsync.skill
import skillsync.workspace
from skillsync.cli.main import run
from skillsync.workspace import syscalls

NOT_REACHED = 99
NEED_ROOM = {"os.mkdir", "os.link", "os.rename", "os.symlink", "write", "exchange"}
WRITES = NEED_ROOM | {"os.remove", "os.rmdir", "os.chmod", "subprocess.Popen", "exchanged"}


def attempt(arguments, fault=None, at=0, can_exchange=True):
    steps = 0

    def step(event, details):
        nonlocal steps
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
        step("exchange", ())
        swapped = can_exchange and real(destination, staged)
        step("exchanged", ())
        return swapped

    os.write, syscalls.exchange = write, exchange
    sys.addaudithook(step)
    code = run(arguments)
    return NOT_REACHED if fault and steps < at else code


def serve():
    # Not the server's libraries, which would make every fork several times dearer.
    for folder in (skillsync.workspace, skillsync.registry, skillsync.git, skillsync.skill):
        for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
            importlib.import_module(module.name)
    for command in ("install", "update", "status", "publish"):
        importlib.import_module(f"skillsync.cli.commands.{command}")
    gc.collect()
    gc.freeze()
    gc.disable()
    for line in sys.stdin:
        request = json.loads(line)
        if (child := os.fork()) == 0:
            os.chdir(request.pop("cwd"))
            log = os.open(request.pop("log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1)
            os.dup2(log, 2)
            os._exit(attempt(**request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
