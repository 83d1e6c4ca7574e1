"""The daemon's log, which never outgrows two files of a mebibyte."""

import logging
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from skillsync.daemon import state
from skillsync.git.source import redact
from skillsync.support import clock
from skillsync.support.events import Listener

MAX_BYTES = 1 << 20
_LONGEST_LINE = 4000


class Journal(Listener):
    def __init__(self, echo: Callable[[str], None] | None = None) -> None:
        self._echo = echo
        self._file = RotatingFileHandler(
            state.log(), maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", errors="replace"
        )

    def note(self, text: str) -> None:
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in redact(text))
        line = f"{clock.now()} {shown[:_LONGEST_LINE]}"
        self._file.handle(logging.makeLogRecord({"msg": line}))
        if self._echo:
            self._echo(line)

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")


def lines() -> list[str]:
    files = (state.log().with_name(f"{state.log().name}.1"), state.log())
    found = []
    for file in files:
        with suppress(FileNotFoundError):
            # The last piece is empty, or a line that is still being written.
            found += file.read_text("utf-8", "replace").split("\n")[:-1]
    return found


def added(before: list[str], after: list[str]) -> list[str]:
    """Return what is new in `after`, whose start may have been rotated away."""
    start = after[0] if after else None
    dropped = before.index(start) if start in before else len(before)
    return after[len(before) - dropped :]
