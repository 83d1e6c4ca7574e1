"""A scratch project and home in which commands are measured."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.registries.repository import git

STOPWATCH = (sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py")))
GIT_CONFIG = "[user]\nname = Benchmark\nemail = benchmark@example.com\n"


class RunError(Exception):
    """A command did not do its job, so its time means nothing."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    """The time on a processor, with that of the processes that it waited for."""
    peak_bytes: int
    """The peak RSS of the largest process among the command and those it waited for."""
    output: str


class Sandbox:
    def __init__(self, root: Path, proxy: str, timeout: float) -> None:
        self.project = root / "project"
        self.home = root / "home"
        self.log = root / "log"
        self._report = root / "report"
        self._timeout = timeout
        self._env = _environment(self.home, root / "tmp", proxy)
        for folder in (self.project, self.home, root / "tmp"):
            folder.mkdir()
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        git(self.project / ".git", "--work-tree", str(self.project), "init", "--quiet")

    def run(self, *command: str) -> Run:
        # Otherwise a command that calls fsync pays for what the one before it left unwritten.
        os.sync()
        output = self.call(*command, under=(*STOPWATCH, str(self._report)))
        seconds, cpu_seconds, peak_bytes = self._report.read_text().split()
        return Run(float(seconds), float(cpu_seconds), int(peak_bytes), output)

    def count_git_calls(self, *command: str) -> int:
        """Run a command, and return how often it started Git. Git's own helpers do not count."""
        trace = self._report.with_name("trace")
        trace.write_text("")
        self.call(*command, under=("env", f"GIT_TRACE2_EVENT={trace}"))
        events = map(json.loads, trace.read_text().splitlines())
        return sum(event["event"] == "start" and "/" not in event["sid"] for event in events)

    def start(self, *command: str) -> subprocess.Popen[bytes]:
        """Start a command that keeps running, with all that it prints in `self.log`."""
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.project,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def call(self, *command: str, cwd: Path | None = None, under: Sequence[str] = ()) -> str:
        """Run a command unmeasured, and return its output as soon as it exits."""
        with subprocess.Popen(
            [*under, *command],
            cwd=cwd or self.project,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise RunError(f"no result within {self._timeout:g} s") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            ending = " ".join((errors.strip() or output).split())[-300:]
            raise RunError(f"`{command[1]}` exited with {process.returncode}: {ending}")
        return output


@contextmanager
def sandbox(timeout: float) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="skillsync-bench-") as root, socket.socket() as proxy:
        # Bound but not listening, so telemetry and update checks are refused at once.
        proxy.bind(("127.0.0.1", 0))
        yield Sandbox(Path(root).resolve(), f"http://127.0.0.1:{proxy.getsockname()[1]}", timeout)


def restart_as_user(module: str) -> None:
    """Start the benchmark again as an ordinary user if this is root, which ignores file modes."""
    if os.geteuid() == 0:
        as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
        try:
            os.execvp("unshare", [*as_user, sys.executable, "-m", module, *sys.argv[1:]])
        except FileNotFoundError:
            sys.exit("Run this as an ordinary user, or install `unshare`.")


def _environment(home: Path, temporary: Path, proxy: str) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "SKILLSYNC_SEARCH_MODEL": "none",
        **dict.fromkeys(("CI", "DISABLE_TELEMETRY", "DO_NOT_TRACK", "APM_E2E_TESTS"), "1"),
        **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), proxy),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1"),
    }
