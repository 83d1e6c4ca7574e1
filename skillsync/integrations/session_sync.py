"""The sync behind the session-start hook, in a process that may outlive the hook.

It says once, on stdout, whether the workspaces are current. Then it waits for slow registries,
and sends this machine's reports if it is its turn.
"""

import os
import threading
import time
from contextlib import suppress

from skillsync.daemon import background_pass, debounce
from skillsync.git import transport
from skillsync.integrations import session_start
from skillsync.registry.outcomes import background
from skillsync.support import locks
from skillsync.support.errors import Error, Failure
from skillsync.workspace.browse import inventory
from skillsync.workspace.commands import fetching, sync
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.state import records
from skillsync.workspace.state.location import Workspace

_BUSY_SECONDS = 0.5
_LIFETIME_SECONDS = 120


def main() -> None:
    worker = threading.Thread(target=_work, daemon=True)
    worker.start()
    worker.join(_LIFETIME_SECONDS)
    transport.stop_all()
    os._exit(0)


def _work() -> None:
    workspaces = session_start.workspaces()
    passes = sync.passes(workspaces, fetching.jobs_for(workspaces), _make_pass)
    first = next(passes)
    has_failed = first.errors or any(report.failed for report in first.reports.values())
    with suppress(BrokenPipeError):
        os.write(1, session_start.CURRENT if first.is_complete and not has_failed else b"\n")
    for _ in passes:
        continue
    inventory.update_reports()
    for source in background.waiting():
        with suppress(Failure):  # the next sync says why
            if background.is_due(source, can_wait=False):
                background.exchange(source, can_wait=False)


def _make_pass(workspace: Workspace) -> Report:
    """Make a pass, waiting a moment for Git or another command that is at work there."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while time.monotonic() < deadline:
        with suppress(locks.Busy):
            if not debounce.git_is_working(workspace.root):
                record = records.load(workspace)
                signature = background_pass.signature(record)
                return background_pass.run(record, InstallOptions(), signature)
        time.sleep(0.05)
    raise Error(f"{workspace.root} is busy")


if __name__ == "__main__":
    main()
