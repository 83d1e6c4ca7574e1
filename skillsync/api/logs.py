"""In a program, notes and warnings go to the `skillsync` logger, and nothing ever prompts."""

import functools
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from skillsync.support import events

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger("skillsync")


class _Log(events.Listener):
    def note(self, text: str) -> None:
        logger.info("%s", text)

    def warn(self, text: str) -> None:
        logger.warning("%s", text)


def logged(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        with events.listening(_Log()):
            return function(*args, **kwargs)

    return run
