"""The sync behind the session-start hook, in a process that may outlive the hook.

It says once, on stdout, whether the workspaces are current. Then it waits for slow registries.
"""

import os
import threading
import time
from contextlib import suppress

from skillsync.daemon import debounce, yielding
from skillsync.git import transport
from skillsync.integrations import session_start
from skillsync.support import locks
from skillsync.support.errors import Failure
from skillsync.workspace.commands import fetching, sync
from skillsync.workspace.commands.fetching import FetchJob
from skillsync.workspace.state import records
from skillsync.workspace.state.location import Workspace

_GRACE_SECONDS = 2
_BUSY_SECONDS = 0.5
_LIFETIME_SECONDS = 120


def main() -> None:
    worker = threading.Thread(target=_work, daemon=True)
    worker.start()
    worker.join(_LIFETIME_SECONDS)
    transport.stop_all()
    os._exit(0)


def _work() -> None:
    workspaces, needs = session_start.workspaces(), []
    for workspace in workspaces:
        with suppress(Failure, OSError):  # its pass fails too
            needs.append(fetching.needs_of(workspace))
    answered: list[FetchJob] = []
    fetches = [
        threading.Thread(target=_fetch, args=[need, answered], daemon=True)
        for need in fetching.combine(needs).values()
    ]
    for thread in fetches:
        thread.start()
    deadline = time.monotonic() + _GRACE_SECONDS
    for thread in fetches:
        thread.join(max(deadline - time.monotonic(), 0))
    in_time = len(answered)
    passed = [_pass(workspace) for workspace in workspaces]
    with suppress(BrokenPipeError):
        os.write(1, session_start.CURRENT if all(passed) and in_time == len(fetches) else b"\n")
    for thread in fetches:
        thread.join()
    if len(answered) > in_time:
        for workspace in workspaces:
            _pass(workspace)


def _fetch(need: FetchJob, answered: list[FetchJob]) -> None:
    with suppress(Failure, OSError):
        fetching.fetch(need)
        answered.append(need)


def _pass(workspace: Workspace) -> bool:
    deadline = time.monotonic() + _BUSY_SECONDS
    while time.monotonic() < deadline:
        try:
            if not debounce.git_is_working(workspace.root):
                record = records.load(workspace)
                done = yielding.run(record, sync.SyncOptions(by_hand=False), yielding.mark(record))
                return not done.report.failed
        except locks.Busy:
            pass
        except (Failure, OSError):
            return False
        time.sleep(0.05)
    return False


if __name__ == "__main__":
    main()
