"""One program, run to its end or to a limit. Nothing that it started outlives it."""

import errno
import os
import selectors
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from threading import Event
from typing import IO, NamedTuple, cast

from skillsync.skill.contract.schema_json import MAX_BYTES
from skillsync.support.errors import Error

_CHUNK = 1 << 16
_KEPT_STDERR = 8 << 10
_POLL_SECONDS = 0.05
_BUSY_SECONDS = 2
# Its stdin closes when this process dies, however that happens and whichever thread was waiting.
_WATCHDOG = ("/bin/sh", "-c", 'read -r group || exit; read -r _; kill -s KILL -- "-$group"')


class CompletedRun(NamedTuple):
    stdout: bytes
    stderr: str
    """Only its end."""
    code: int
    limit: str | None
    """`time`, `output` or `stop`, if that is what ended it."""


def run(
    arguments: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    stdin: bytes,
    seconds: float,
    stop: Event | None = None,
) -> CompletedRun:
    """Run a program to its end, to a limit, or until another thread sets `stop`.

    Raises OSError if it cannot be started.
    """
    if os.name != "posix":
        raise Error("running skills needs process groups", "Use Linux, macOS or WSL.")
    deadline = time.monotonic() + seconds
    with _grouped(arguments, folder, env) as child, _Pipes(child, stdin) as pipes:
        limit = None
        while limit is None and child.poll() is None:
            left = deadline - time.monotonic()
            if left <= 0:
                limit = "time"
            elif stop and stop.is_set():
                limit = "stop"
            elif pipes.get_map():
                # Briefly, since a grandchild can hold the pipes open after the child has ended.
                pipes.pump(min(left, _POLL_SECONDS))
                limit = "output" if pipes.overflowed else None
            else:
                with suppress(TimeoutExpired):
                    child.wait(min(left, _POLL_SECONDS))
        _kill_group(child)
        drained_by = time.monotonic() + 1
        while not pipes.overflowed and time.monotonic() < drained_by and pipes.pump(0):
            pass
        limit = limit or ("output" if pipes.overflowed else None)
        stderr = pipes.stderr.decode(errors="replace")
        return CompletedRun(bytes(pipes.stdout), stderr, child.wait(), limit)


@contextmanager
def _grouped(
    arguments: Sequence[str], folder: Path, env: Mapping[str, str]
) -> Iterator[Popen[bytes]]:
    with Popen(
        _WATCHDOG, 0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
    ) as watchdog:
        assert watchdog.stdin is not None
        with _start(arguments, folder, env) as child:
            try:
                watchdog.stdin.write(b"%d\n" % child.pid)
                yield child
            finally:
                _kill_group(child)
                watchdog.kill()


def _start(arguments: Sequence[str], folder: Path, env: Mapping[str, str]) -> Popen[bytes]:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return Popen(
                arguments,
                0,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=folder,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            # A child that another thread forked while we wrote the program holds it until its exec.
            if error.errno != errno.ETXTBSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _kill_group(child: Popen[bytes]) -> None:
    # macOS answers "not permitted" for a group of only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


class _Pipes(selectors.DefaultSelector):
    """A child's three streams, moved along together so that neither side waits on a full pipe."""

    def __init__(self, child: Popen[bytes], stdin: bytes) -> None:
        super().__init__()
        assert child.stdin and child.stdout and child.stderr
        self.stdout, self.stderr = bytearray(), bytearray()
        self._stderr_size = 0
        self._unsent = memoryview(stdin)
        os.set_blocking(child.stdin.fileno(), False)
        self.register(child.stdin, selectors.EVENT_WRITE, self._send)
        self.register(child.stdout, selectors.EVENT_READ, self._take_stdout)
        self.register(child.stderr, selectors.EVENT_READ, self._take_stderr)

    @property
    def overflowed(self) -> bool:
        return max(len(self.stdout), self._stderr_size) > MAX_BYTES

    def pump(self, seconds: float) -> bool:
        """Return whether anything moved."""
        ready = self.select(seconds)
        for key, _ in ready:
            if not key.data(key.fd):
                self.unregister(key.fileobj)
                cast(IO[bytes], key.fileobj).close()
        return bool(ready)

    def _send(self, descriptor: int) -> bool:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # a program need not read its input
            return False
        return bool(self._unsent)

    def _take_stdout(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        self.stdout += chunk
        return bool(chunk)

    def _take_stderr(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        self._stderr_size += len(chunk)
        self.stderr = (self.stderr + chunk)[-_KEPT_STDERR:]
        return bool(chunk)
