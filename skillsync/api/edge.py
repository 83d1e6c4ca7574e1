"""Around every call: messages go to the `skillsync` logger, and failures become public errors."""

import functools
import logging
import os
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from skillsync.git.source import redact
from skillsync.support import events
from skillsync.support.errors import Error, Failure, NotFound

P = ParamSpec("P")
T = TypeVar("T")
Registry = str | os.PathLike[str] | None

_logger = logging.getLogger("skillsync")
# Without a handler, Python prints warnings to stderr.
_logger.addHandler(logging.NullHandler())


class _Log(events.Listener):
    def note(self, text: str) -> None:
        _logger.info("%s", redact(text))

    def warn(self, text: str) -> None:
        _logger.warning("%s", redact(text))


def as_text(registry: Registry) -> str | None:
    """Return a registry as text. A `Path` is never taken for a name or for `owner/repo`."""
    return os.path.abspath(registry) if isinstance(registry, os.PathLike) else registry


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Log a call's messages, and raise only public errors: others may change, or not pickle."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            with events.listening(_Log()):
                return function(*args, **kwargs)
        except Failure as error:
            kind = NotFound if isinstance(error, NotFound) else Error
            raise kind(redact(error.message), redact(error.hint)) from None
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise Error(f"{where}{error.strerror or error}", "Mend that and try again.") from error

    return run
