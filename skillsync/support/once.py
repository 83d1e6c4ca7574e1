"""Asking a registry each question only once, while a command goes through several workspaces."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from skillsync.support.errors import Error

P = ParamSpec("P")
T = TypeVar("T")

_answers: ContextVar[dict[Hashable, Any] | None] = ContextVar("answers", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Surround work that only reads registries, and for which each one's first answer will do."""
    token = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(token)


def forget() -> None:
    """Drop the answers so far, as when the cache that they filled has been deleted."""
    if answers := _answers.get():
        answers.clear()


def per(key: Callable[..., Hashable]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Make a function repeat its result or its error, inside `remembering`, for the same `key`.

    `key` is called with the function's arguments.
    """

    def decorate(ask: Callable[P, T]) -> Callable[P, T]:
        @functools.wraps(ask)
        def ask_once(*args: P.args, **kwargs: P.kwargs) -> T:
            answers = _answers.get()
            if answers is None:
                return ask(*args, **kwargs)
            question = ask, key(*args, **kwargs)
            if question not in answers:
                try:
                    answers[question] = ask(*args, **kwargs)
                except Error as error:
                    answers[question] = error
            answer: T = answers[question]
            if isinstance(answer, Error):
                raise answer
            return answer

        return ask_once

    return decorate
