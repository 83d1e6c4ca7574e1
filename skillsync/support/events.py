"""How the core speaks without printing: whoever calls it installs a listener."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Listener:
    """Ignores every event and answers no question. Adapters override what they can do."""

    interactive = False

    def note(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    def progress(self, label: str, done: int, total: int) -> None:
        """Report a task's progress. `done == total` ends the task."""

    def confirm(self, question: str) -> bool:
        """Ask a yes-or-no question. It is called only when `interactive`."""
        return False

    def secret(self, prompt: str) -> str:
        """Ask for text that is not shown as it is typed. It is called only when `interactive`."""
        return ""

    def pick(self, title: str, choices: Mapping[str, str]) -> list[str]:
        """Offer names, with descriptions, to pick from. It is called only when `interactive`."""
        return []


class Collector(Listener):
    """Holds what is said, for a caller that passes it on afterwards."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def warn(self, text: str) -> None:
        self.warnings.append(text)


_SILENT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)


def listener() -> Listener:
    return _listener.get()


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    token = _listener.set(new)
    try:
        yield
    finally:
        _listener.reset(token)


def note(text: str) -> None:
    listener().note(text)


def warn(text: str) -> None:
    listener().warn(text)


def agrees(question: str) -> bool:
    """Ask the person a question. With nobody there to answer, the answer is no."""
    return listener().interactive and listener().confirm(question)


def track(label: str, items: Collection[T]) -> Iterator[T]:
    """Yield `items`, reporting progress through them."""
    report, total = listener().progress, len(items)
    try:
        for done, item in enumerate(items):
            report(label, done, total)
            yield item
    finally:
        report(label, total, total)
