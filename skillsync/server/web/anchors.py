"""The ids by which links reach a heading, however its author expected them to be made."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from markdown_it.token import Token
from markupsafe import Markup

_PREFIX = "md-"
_IDS_OF_PAGES = {"", "facets", "main", "preview", "reason", "search", "text"}
_WRITTEN = re.compile(r"""\{#([\w.:-]+)\}|<\w+ (?:id|name)=["']([^"'\s]+)["']""")
_DECORATION = re.compile(r"\{#[\w.:-]+\}|</?\w+(?: [^<>]*)?>")


def fragment(name: str) -> str:
    """Return the end of a URL that leads to the anchor which a text calls `name`."""
    return f"#{_PREFIX}{quote(name.lower())}" if name else ""


class Anchors:
    """Gives one text its ids. Each has a prefix, and is also there bare unless a page uses that."""

    def __init__(self) -> None:
        self.outline: list[tuple[str, str]] = []
        self._slugs: Counter[str] = Counter()
        self._taken = set(_IDS_OF_PAGES)

    def mark_heading(self, opening: Token, heading: Token) -> None:
        """Give a heading GitHub's id, and the one that other renderers make."""
        title = _DECORATION.sub("", _text(heading)).strip() or _text(heading)
        slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        self._slugs[slug] += 1
        slug += f"-{self._slugs[slug] - 1}" if self._slugs[slug] > 1 else ""
        opening.attrs["id"] = _PREFIX + slug
        self._taken.add(_PREFIX + slug)
        if opening.tag == "h3" and title:
            self.outline.append((_PREFIX + slug, title))
        self._add(heading, [slug, re.sub("-+", "-", slug).strip("-")])

    def mark_written(self, inline: Token) -> None:
        """Add the ids that a text names itself, as `{#id}` or `<a id="id">`."""
        self._add(inline, [(a or b).lower() for a, b in _WRITTEN.findall(_text(inline))])

    def _add(self, inline: Token, names: Iterable[str]) -> None:
        for id in (one for name in names for one in (_PREFIX + name, name)):
            if id not in self._taken and inline.children is not None:
                self._taken.add(id)
                anchor = Markup('<span id="{}"></span>').format(id)
                inline.children.append(Token("html_inline", "", 0, content=str(anchor)))


def _text(inline: Token) -> str:
    return "".join(one.content for one in inline.children or () if one.type != "html_inline")
