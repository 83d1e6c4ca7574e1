"""Values as a page shows them."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from skillsync.support import words
from skillsync.support.person import Person

# These draw nothing or reorder their neighbours, so an agent would read what a reviewer cannot.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]"
    "|\r(?!\n|$)"
)
_UNKNOWN_DATE = "an unknown date"


def reveal_invisible(text: str) -> str:
    return _INVISIBLE.sub(lambda found: f"\u27e8U+{ord(found[0]):04X}\u27e9", text)


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _size(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    return f"{count / 1024:.1f} KiB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MiB"


def _day(seconds: int | None) -> str:
    try:
        return time.strftime("%d %b %Y", time.gmtime(seconds or 0)).lstrip("0").replace(" ", "\xa0")
    except (OverflowError, OSError, ValueError):  # a commit can claim any date
        return _UNKNOWN_DATE


def _moment(seconds: int) -> str:
    return f"{_day(seconds)}, {time.strftime('%H:%M', time.gmtime(seconds))} UTC"


def _day_of(written: str) -> str:
    """Format a date that is written in ISO 8601."""
    try:
        return _day(int(datetime.fromisoformat(written).timestamp()))
    except ValueError:
        return _UNKNOWN_DATE


FILTERS: dict[str, Callable[..., Any]] = {
    "count": words.count,
    "day": _day,
    "day_of": _day_of,
    "moment": _moment,
    "name": lambda author: Person.parse(author).name or author or "unknown",
    "percent": words.percent,
    "revealed": reveal_invisible,
    "size": _size,
    "with_code": _with_code,
}
