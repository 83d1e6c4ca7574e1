"""The listener that shows the core's notes, warnings, progress and questions."""

import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from skillsync.cli import output
from skillsync.support.events import Listener

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.4


class Terminal(Listener):
    def __init__(self) -> None:
        self._shows_progress = output.is_terminal(sys.stderr)
        self.interactive = self._shows_progress and output.is_terminal(sys.stdin)
        self._said: set[str] = set()
        self._label = ""
        self._since = 0.0
        self._bar: tuple[Progress, TaskID] | None = None

    def note(self, text: str) -> None:
        if self._is_new(text):
            output.aside(text)

    def warn(self, text: str) -> None:
        if self._is_new(text):
            output.warning(text)

    def confirm(self, question: str) -> bool:
        self.clear()
        return click.confirm(output.one_line(output.with_subject(question)), err=True)

    def secret(self, prompt: str) -> str:
        self.clear()
        return str(click.prompt(output.one_line(prompt), hide_input=True, err=True))

    def pick(self, title: str, choices: Mapping[str, str]) -> list[str]:
        from skillsync.cli import picker

        self.clear()
        return picker.pick(title, choices)

    def progress(self, label: str, done: int, total: int) -> None:
        if not self._shows_progress:
            return
        if label != self._label or done >= total:
            self.clear()
            self._label, self._since = label if done < total else "", time.monotonic()
        elif self._bar:
            self._bar[0].update(self._bar[1], completed=done, total=total)
        elif time.monotonic() - self._since > _QUIET_SECONDS:
            self._bar = _start_bar(label, done, total)

    def clear(self) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None

    def _is_new(self, text: str) -> bool:
        """Return whether a text is still to be shown. A retried operation repeats its messages."""
        text = output.with_subject(text)
        if text in self._said:
            return False
        self._said.add(text)
        self.clear()
        return True


def _start_bar(label: str, done: int, total: int) -> "tuple[Progress, TaskID]":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    bar = Progress(
        *("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(label, total=total, completed=done)
    bar.start()
    return bar, task
