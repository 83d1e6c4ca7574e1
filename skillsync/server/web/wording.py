"""Values as a page shows them."""

import re
import time
from collections.abc import Callable
from typing import Any

from markupsafe import Markup, escape

from skillsync.git.source import redact
from skillsync.registry.finding.by_reference import UnknownSkill
from skillsync.registry.publish import placement
from skillsync.registry.publish.selection import NewFiles
from skillsync.registry.publish.types import NameTaken, Overtaken
from skillsync.registry.roles.refusals import NeedsReview
from skillsync.registry.write.writer import PushNeedsReview
from skillsync.server import work
from skillsync.support import words
from skillsync.support.person import Person

# These draw nothing or reorder their neighbours, so an agent would read what a reviewer cannot.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]"
    "|\r(?!\n|$)"
)
_PLAIN = re.compile("(the|there|this|that|no|it|your?|what|someone|an?|accepting|publishing) ")
_PROPOSE = 'To ask for it, choose the files again and tick "Send for review".'
_FORM_HINTS: dict[type, str] = {
    Overtaken: 'Bring their changes into a fresh download, or tick "Replace" to undo them.',
    NameTaken: 'To publish over it, choose the files again and tick "Replace".',
    NeedsReview: _PROPOSE,
    PushNeedsReview: _PROPOSE,
    NewFiles: "Choose the files again, and either take those out or tick the box for them.",
    placement.PublishedElsewhere: "Empty the folder box to revise that skill, or rename yours.",
    placement.PlaceTaken: "Choose another folder, or another name.",
    placement.FolderNeeded: "Say which in the folder box.",
}
"""In place of the hints that name an option of the command line."""


def explain(error: Exception) -> tuple[str, str]:
    """Return what happened, and the next step."""
    error = work.for_reader(error)
    message, hint = error.message, _FORM_HINTS.get(type(error), error.hint)
    if isinstance(error, placement.BadFolder):
        message = f"the folder {error.folder!r} cannot be used: {error.cause}"
    elif isinstance(error, UnknownSkill):
        hint = error.suggestion
    return sentence(redact(message)), redact(hint)


def sentence(text: str) -> str:
    """Add a full stop, and a capital to a common first word. A name must stay as it is."""
    return (text[0].upper() + text[1:] if _PLAIN.match(text) else text).removesuffix(".") + "."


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
        return "an unknown date"


def _percent(rate: float) -> str:
    """Format a rate, which is never rounded to 0% or 100%."""
    percent = round(rate * 100)
    return f"{min(max(percent, 1), 99) if 0 < rate < 1 else percent}%"


FILTERS: dict[str, Callable[..., Any]] = {
    "count": words.count,
    "day": _day,
    "name": lambda author: Person.parse(author).name or author or "unknown",
    "percent": _percent,
    "revealed": reveal_invisible,
    "size": _size,
    "with_code": _with_code,
}
