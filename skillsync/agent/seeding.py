"""A first profile, from what a SOUL.md says of the agent."""

import re
from contextlib import suppress

from skillsync.agent import hygiene, passages
from skillsync.support.errors import Error

_HEADINGS = {
    "core_knowledge": "knowledge|expertise|skills|capabilit|special",
    "standards": "standard|principle|rules|guideline|values",
    "project_context": "project|context",
}
_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)]) +(.+)", re.MULTILINE)
_DOMAIN = re.compile(r"^[\s*_-]*(?:domain|role)[*_]*:[*_]* *(.+)", re.IGNORECASE | re.MULTILINE)


def domain(soul: str) -> str | None:
    """From a `Domain:` or `Role:` line or section, else the title."""
    sections = list(passages.sections(soul))
    bodies = (
        text.partition("\n")[2] for title, text in sections if title.lower() in ("domain", "role")
    )
    titles = [title for title, _ in sections[:1] if title.lower() not in ("soul", "soul.md")]
    firsts = (body.strip().partition("\n")[0] for body in bodies)
    return next(iter(_usable([*_DOMAIN.findall(soul), *firsts, *titles], 120)), None)


def lists(soul: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for title, text in passages.sections(soul):
        if name := next((n for n, p in _HEADINGS.items() if re.search(p, title, re.I)), None):
            found.setdefault(name, []).extend(
                _usable(_BULLET.findall(text), hygiene.ITEM_CHARACTERS)
            )
    return found


def _usable(texts: list[str], most: int) -> list[str]:
    usable = []
    for text in texts:
        with suppress(Error):  # it is still in the soul
            usable.append(hygiene.clean(text, most))
    return usable
