"""Start commands through `tests.launcher`, and handle them like `subprocess.Popen` objects."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE


class Launcher:
    """A process that runs `python -m MODULE PRELOAD...`, from its first command until `close`."""

    def __init__(self, module, env, prefix=(), preload=()):
        self._command = [*prefix, sys.executable, "-m", module, *preload]
        self._env = env
        self._process = None
        self._lock = threading.Lock()

    def start(self, cwd, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, **request):
        """Fork a process for `request`. A stream is PIPE, DEVNULL, a descriptor or a file."""
        channel = self._connect()
        with ExitStack() as sent:
            ends = [_ends(stdin, "wb", sent), _ends(stdout, "rb", sent), _ends(stderr, "rb", sent)]
            socket.send_fds(channel, [b"."], [descriptor for descriptor, _ in ends])
        channel.sendall(json.dumps(request | {"cwd": str(cwd)}).encode() + b"\n")
        return ForkedProcess(request, channel, *(pipe for _, pipe in ends))

    def run(self, cwd, **request):
        """Return the exit code, stdout and stderr."""
        return wait_for_output(self.start(cwd, **request))

    def address(self):
        """Return the path of the launcher's socket, starting the launcher on first use."""
        with self._lock:
            if not self._process:
                self._launch()
        return self._address

    def close(self):
        """End the launcher, and any of its commands that still run."""
        if self._process:
            with suppress(ConnectionError), self._connect() as channel:
                channel.sendall(b".stop\n")
            self._process.wait()
            shutil.rmtree(os.path.dirname(self._address))

    def _connect(self):
        channel = socket.socket(socket.AF_UNIX)
        channel.connect(self.address())
        return channel

    def _launch(self):
        # Not under TMPDIR, which may be too long for a socket's path.
        self._address = f"{tempfile.mkdtemp(prefix='skillsync-launcher-', dir='/tmp')}/socket"
        with socket.create_server(self._address, family=socket.AF_UNIX) as listener:
            root = Path(__file__).parent.parent
            self._process = subprocess.Popen(self._command, cwd=root, env=self._env, stdin=listener)


class ForkedProcess:
    """The part of `subprocess.Popen` that the tests use, for a child of the launcher."""

    def __init__(self, args, channel, stdin, stdout, stderr):
        self.args = args
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self.returncode = None
        with channel:
            self._answers = channel.makefile("rb", buffering=0)
        self._reading = threading.Lock()
        self.pid = self._read_number()

    def poll(self):
        with self._reading:
            if self.returncode is None and _readable([self._answers], 0):
                self.returncode = self._read_number()
                self._answers.close()
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None and not _readable([self._answers], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def communicate(self, input=b"", timeout=None):
        """Unlike `Popen`, write all of `input` before reading, so it should be short."""
        if self.stdin and not self.stdin.closed:
            with suppress(BrokenPipeError), self.stdin:
                self.stdin.write(input)
        started = time.monotonic()

        def time_left():
            return None if timeout is None else max(0, started + timeout - time.monotonic())

        output = {pipe: bytearray() for pipe in (self.stdout, self.stderr) if pipe}
        while pipes := [pipe for pipe in output if not pipe.closed]:
            if not (ready := _readable(pipes, time_left())):
                raise subprocess.TimeoutExpired(self.args, timeout)
            for pipe in ready:
                if chunk := pipe.read1():
                    output[pipe] += chunk
                else:
                    pipe.close()
        self.wait(time_left())
        return tuple(pipe and bytes(output[pipe]) for pipe in (self.stdout, self.stderr))

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _read_number(self):
        line = self._answers.readline()
        assert line, "the launcher has ended; its error is in the captured stderr"
        return int(line)


def wait_for_output(child):
    """Return the exit code, stdout and stderr of a process, or kill it if it hangs."""
    try:
        stdout, stderr = child.communicate(timeout=180)
    finally:
        child.kill()
    return child.returncode, stdout, stderr


def _ends(stream, mode, sent):
    """Return the child's descriptor for a stream, and our end if it is a pipe."""
    if stream == DEVNULL:
        return sent.enter_context(open(os.devnull, "r+b")).fileno(), None
    if stream != PIPE:
        return (stream if isinstance(stream, int) else stream.fileno()), None
    reader, writer = os.pipe()
    ours, theirs = (reader, writer) if mode == "rb" else (writer, reader)
    sent.callback(os.close, theirs)
    return theirs, open(ours, mode)


def _readable(files, timeout):
    return select.select(files, [], [], timeout)[0]
