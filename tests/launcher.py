"""Import skillsync once, then run each requested command in a fork of this process.

Imports are over half of a short command, and the suite runs thousands. `tests.forks` and
`tests.relay` are the clients. For each command they connect to the listening socket that is this
process's standard input, and send three descriptors, for the command's streams, and a line of JSON.
The answer is one line with the process id, and one with the exit code.

Arguments name further modules or packages to import.
"""

import fcntl
import gc
import importlib
import json
import os
import pkgutil
import re
import select
import signal
import socket
import sys
from contextlib import suppress

from skillsync.__main__ import main
from skillsync.git import failures
from tests import rehearsal, waiting

# Not the server's libraries, which would make every fork several times dearer.
FOLDERS = ("skill", "git", "registry", "workspace", "daemon", "runtime", "agent", "cli")
LIBRARIES = ("encodings.idna", "encodings.utf_16_le", "frontmatter", "keyring", "tomlkit", "yaml")


def serve(job):
    """Call `job(**request)` in a fork for each request, and exit the fork with what it returns."""
    gc.disable()
    _preload([*(f"skillsync.{name}" for name in FOLDERS), *LIBRARIES, *sys.argv[1:]])
    for pattern, *_ in failures._CAUSES:  # a first fetch from an empty registry needs most of them
        re.compile(pattern, re.IGNORECASE)
    never_wait_for_the_disk()
    if sys.platform == "linux":  # elsewhere it could start frameworks that do not survive a fork
        rehearsal.rehearse()
    gc.freeze()
    gc.enable()
    request, streams = _fork_on_request()
    _attach(streams)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    os.chdir(request.pop("cwd"))
    code = job(**request)
    sys.stdout.flush()
    os._exit(code)


def never_wait_for_the_disk():
    """Only a power cut could tell, and a busy disk doubles the suite's time."""
    os.fsync = os.fstat
    vars(fcntl).pop("F_FULLFSYNC", None)


def command(arguments, env):
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    if waits := os.environ.pop(waiting.VARIABLE, None):
        waiting.poll_seldom(waits)
    main()


def _preload(names):
    """Import skillsync's packages whole. A library's module only saves time, and may be gone."""
    for name in names:
        if name.startswith("skillsync."):
            for found in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
                importlib.import_module(found.name)
        else:
            with suppress(ModuleNotFoundError):
                importlib.import_module(name)


def _fork_on_request():
    """Return a request and its streams in each child. The parent stays here until it exits."""
    listener = socket.socket(fileno=os.dup(0))
    parent = os.getppid()
    exits, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wakeup.fileno())
    channels = {}
    while os.getppid() == parent:
        ready = select.select([listener, exits], [], [], 1)[0]
        if exits in ready:
            exits.recv(4096)
            _report_exits(channels)
        if listener not in ready:
            continue
        channel = listener.accept()[0]
        streams = socket.recv_fds(channel, 1, 3)[1]
        with channel.makefile("rb") as lines:
            line = lines.readline()
        if line == b"stop\n":
            break
        if not line:  # a relay was killed as it connected
            continue
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for one in (listener, exits, wakeup, channel, *channels.values()):
                one.close()
            return json.loads(line), streams
        for descriptor in streams:
            os.close(descriptor)
        channels[pid] = channel
        _answer(channel, pid)
    for pid in channels:
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


def _report_exits(channels):
    for pid in list(channels):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with channels.pop(pid) as channel:
                _answer(channel, os.waitstatus_to_exitcode(status))


def _answer(channel, number):
    with suppress(ConnectionError):  # the test has dropped the process
        channel.sendall(b"%d\n" % number)


def _attach(streams):
    """Make these the standard streams, opened as Python opens them at start-up."""
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin = sys.__stdin__ = _reopen(sys.stdin)
    sys.stdout = sys.__stdout__ = _reopen(sys.stdout)
    sys.stderr = sys.__stderr__ = _reopen(sys.stderr, buffering=1)


def _reopen(old, buffering=-1):
    return open(old.fileno(), old.mode, buffering, old.encoding, old.errors, closefd=False)


if __name__ == "__main__":
    serve(command)
