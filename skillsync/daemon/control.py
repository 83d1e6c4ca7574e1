"""Starting, stopping and pausing the daemon from another process."""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from skillsync.daemon import state
from skillsync.registry import contact
from skillsync.support import events, folders, locks
from skillsync.support.errors import Error
from skillsync.workspace.commands import fetching
from skillsync.workspace.state import records

_TIMEOUT_SECONDS = 30
_STALLED_SECONDS = 300
_FACTS = ("pid", "version", "started", "interval", "warning")


def command(interval: float | None) -> list[str]:
    chosen = ["--interval", f"{interval:g}"] if interval else []
    # -P, or a folder named skillsync in the home would be imported instead.
    return [sys.executable, "-P", "-m", "skillsync", "daemon", "run", *chosen]


def start(interval: float | None = None) -> bool:
    """Start the daemon in the background. Return False if it was already running."""
    warn_if_paused()
    if pid() is not None:
        return False
    child = subprocess.Popen(
        command(interval),
        cwd=Path.home(),
        env=os.environ | folders.overrides(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    wait_until(lambda: child.poll() is not None or _announced() == child.pid)
    if pid() is None:
        raise Error("the daemon did not start", "Run `skillsync daemon run` to see why.")
    return pid() == child.pid


def stop() -> bool:
    """Stop the daemon. Return False if it was not running."""
    running = pid()
    if running is None:
        return False
    with suppress(ProcessLookupError):
        os.kill(running, signal.SIGTERM)
    if not wait_until(lambda: state.running() is None or _announced() not in (running, None)):
        raise Error(f"the daemon, process {running}, has not stopped", f"Try `kill -9 {running}`.")
    return True


def set_paused(paused: bool) -> None:
    """Pause or resume. A pause waits for the pass under way, and outlasts a restart."""
    state.folder().mkdir(parents=True, exist_ok=True)
    if paused:
        state.pause_flag().touch()
        with locks.holding(state.pass_lock(), "the workspaces"):
            pass
    else:
        state.pause_flag().unlink(missing_ok=True)


def warn_if_paused() -> None:
    if state.pause_flag().exists():
        events.warn("the daemon is paused, and changes nothing until `skillsync daemon resume`")


def pid() -> int | None:
    wait_until(lambda: state.running() != {})  # one that is starting has not yet said who it is
    return _announced()


def _announced() -> int | None:
    found = (state.running() or {}).get("pid")
    return found if isinstance(found, int) and found > 1 else None


def status() -> dict[str, Any]:
    pid()  # waits for a daemon that is starting
    running, known = state.running(), list(records.every())
    said, workspaces, registries = running or {}, [], []
    for record in known:
        root = record.workspace.root
        problem = said.get("problems", {}).get(str(root))
        if not os.path.exists(record.workspace.manifest):
            problem = "it has no manifest now" if os.path.exists(root) else "it is not there now"
        row = {"path": str(root), "frozen": record.frozen, "held": record.held, "problem": problem}
        workspaces.append(row)
    for job in fetching.jobs_for(record.workspace for record in known):
        since, cause = contact.outage(job.source) or (None, None)
        address = str(job.source.as_reached)
        registries.append({"source": address, "stale_since": since, "problem": cause})
    return {
        "running": running is not None,
        "paused": state.pause_flag().exists(),
        **{key: said.get(key) for key in _FACTS},
        # All processes share the monotonic clock.
        "stalled": time.monotonic() - said.get("swept", math.inf) > _STALLED_SECONDS,
        "workspaces": workspaces,
        "registries": registries,
    }


def wait_until(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
