"""A first profile, from what a SOUL.md says of the agent."""

import re
from collections.abc import Iterable
from contextlib import suppress

from skillsync.agent import item_checks, markdown
from skillsync.agent.markdown import ITEM
from skillsync.support.errors import Error

_HEADINGS = {
    "core_knowledge": "knowledge|expertise|skills|capabilit|special",
    "standards": "standard|principle|rules|guideline|values",
    "project_context": "project|context",
}
_DOMAIN = re.compile(r"^[ \t*_-]*(?:domain|role)[*_]*:[*_]*+ *(.+)", re.I | re.MULTILINE)
_FILE_NAME = re.compile(r"^soul(?:\.md)?\b\W*", re.I)


def domain(soul: str) -> str | None:
    """Return the text of a `Domain:` or `Role:` line or section, or else the title."""
    sections = list(markdown.sections(soul, labels=True))
    bodies = (one.body for one in sections if one.title.lower() in ("domain", "role"))
    firsts = (body.strip().partition("\n")[0] for body in bodies)
    first = sections[0].headings if sections else ()
    titles = [_FILE_NAME.sub("", heading.title) for heading in first if heading.level == 1]
    found = _usable([*_DOMAIN.findall(soul), *firsts, *titles], item_checks.DOMAIN_CHARACTERS)
    return next(iter(found), None)


def lists(soul: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for section in markdown.sections(soul, labels=True):
        names = (name for name, sign in _HEADINGS.items() if re.search(sign, section.title, re.I))
        if name := next(names, None):
            items = (b[m.end() :] for b in markdown.blocks(section.body) if (m := ITEM.match(b)))
            found.setdefault(name, []).extend(_usable(items, item_checks.ITEM_CHARACTERS))
    return found


def _usable(texts: Iterable[str], most: int) -> list[str]:
    usable = []
    for text in texts:
        with suppress(Error):  # it is still in the soul
            usable.append(item_checks.clean(text, most))
    return usable
