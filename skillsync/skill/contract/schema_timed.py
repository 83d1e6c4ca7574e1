"""Checking a value within a limit of processor time, since a pattern can backtrack for years.

Nothing can interrupt a match outside the main thread, so a check that may be slow gets a process.
"""

import json
import signal
import subprocess
import sys
from typing import Any

from skillsync.skill.contract import schema
from skillsync.support.errors import Error

# Without these keywords, the work is at most the schema's size times the value's.
_SLOW = ('"pattern', 'ref"', '"uniqueitems"', '"unevaluated')


def violation(declared: Any, value: Any, seconds: float) -> str | None:
    """Return what `schema.violation` does, or raise TimeoutError."""
    written = json.dumps(declared).lower()
    if not hasattr(signal, "setitimer") or not any(word in written for word in _SLOW):
        return schema.violation(declared, value)
    start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.child_main()"
    done = subprocess.run(
        [sys.executable, "-c", start, *sys.path],
        input=json.dumps([declared, value, seconds]).encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode == -signal.SIGVTALRM:
        raise TimeoutError
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"a schema could not be applied: {cause or done.returncode}", "Try again.")
    found: str | None = json.loads(done.stdout)
    return found


def child_main() -> None:
    """Run the check that `violation` sends. The timer's signal ends this process."""
    declared, value, seconds = json.load(sys.stdin)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)  # the parent may have been ignoring it
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    found = schema.violation(declared, value)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    json.dump(found, sys.stdout)
