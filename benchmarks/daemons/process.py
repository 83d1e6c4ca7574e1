"""The real daemon as a child process, and what it uses according to Linux's /proc."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.common.sandbox import RunError, Sandbox

TIMEOUT_SECONDS = 90


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    """The process's own, and that of the children that it has waited for."""
    rss_bytes: int
    threads: int
    descriptors: int


class Daemon:
    def __init__(self, skillsync: Path, box: Sandbox, *arguments: str) -> None:
        self._skillsync = str(skillsync)
        self._box = box
        self._arguments = arguments

    def __enter__(self) -> "Daemon":
        self._process = self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        try:
            self._process.wait(TIMEOUT_SECONDS)
        finally:
            self._process.kill()

    def kill(self) -> None:
        self._require_alive()
        self._process.kill()
        self._process.wait()

    def restart(self) -> None:
        self._process = self._start()

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self._box.call(self._skillsync, "daemon", "status", "--json")))

    def usage(self) -> Usage:
        self._require_alive()
        folder = Path("/proc", str(self._process.pid))
        fields = (folder / "stat").read_text().rpartition(")")[2].split()
        return Usage(
            cpu_seconds=sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"),
            rss_bytes=int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
            threads=int(fields[17]),
            descriptors=len(os.listdir(folder / "fd")),
        )

    def settle(self) -> None:
        """Wait until it has started, and has done next to nothing for a second."""

        def is_quiet() -> bool:
            started = f"started as process {self._process.pid}" in self._log()
            before = self.usage().cpu_seconds
            time.sleep(1)
            return started and self.usage().cpu_seconds - before < 0.05

        wait_for(is_quiet, "the daemon to go idle")

    def _start(self) -> subprocess.Popen[bytes]:
        return self._box.start(self._skillsync, "daemon", "run", *self._arguments)

    def _log(self) -> str:
        return self._box.log.read_text()

    def _require_alive(self) -> None:
        if (code := self._process.poll()) is not None:
            raise RunError(f"the daemon exited with {code}: {self._log()[-300:]}")


def wait_for(condition: Callable[[], bool], what: str, *, every: float = 0.005) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise RunError(f"waited {TIMEOUT_SECONDS} s in vain for {what}")
        time.sleep(every)
