"""Checking a value within a limit of processor time, since a pattern can backtrack for years."""

import json
import signal
import subprocess
import sys
import threading
from types import FrameType
from typing import Any

from skillsync.skill.contract import schema
from skillsync.support.errors import Error

# Without these, the work is at most the schema's size times the value's.
_SLOW = ('"pattern', 'ref"', '"uniqueitems"', '"unevaluated')
_OUT_OF_TIME = 3


class _Expired(BaseException):
    """Not an Exception, which the libraries catch."""


def violation(declared: Any, value: Any, seconds: float) -> str | None:
    """As `schema.violation`, or raises TimeoutError."""
    if not hasattr(signal, "setitimer"):
        return schema.violation(declared, value)
    if threading.current_thread() is threading.main_thread():
        return _here(declared, value, seconds)
    spelled = json.dumps(declared).lower()
    if any(word in spelled for word in _SLOW):
        return _in_a_process(declared, value, seconds)
    return schema.violation(declared, value)


def _here(declared: Any, value: Any, seconds: float) -> str | None:
    """Only a signal stops a match. This one leaves the host program's SIGALRM alone."""

    def expire(number: int, frame: FrameType | None) -> None:
        raise _Expired

    before = signal.signal(signal.SIGVTALRM, expire)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            return schema.violation(declared, value)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _Expired:
        raise TimeoutError from None
    finally:
        signal.signal(signal.SIGVTALRM, before or signal.SIG_DFL)


def _in_a_process(declared: Any, value: Any, seconds: float) -> str | None:
    """No signal reaches another thread, and a match there would freeze every thread."""
    start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.answer()"
    done = subprocess.run(
        [sys.executable, "-c", start, *sys.path],
        input=json.dumps([declared, value, seconds]).encode(),
        capture_output=True,
        check=False,
    )
    if done.returncode == _OUT_OF_TIME:
        raise TimeoutError
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"a schema could not be applied: {cause or done.returncode}", "Try again.")
    found: str | None = json.loads(done.stdout)
    return found


def answer() -> None:
    """The other end of `_in_a_process`."""
    try:
        json.dump(_here(*json.load(sys.stdin)), sys.stdout)
    except TimeoutError:
        sys.exit(_OUT_OF_TIME)
