"""Untrusted Markdown as HTML that loads nothing from elsewhere and runs nothing."""

import copy
import posixpath
import re
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.common.normalize_url import normalizeLink
from markdown_it.token import Token
from markupsafe import Markup

from skillsync.server.web import anchors, filters, links, omitted_text
from skillsync.server.web.anchors import Anchors
from skillsync.server.web.highlighting import Highlighter
from skillsync.server.web.links import SkillAddress
from skillsync.skill import paths
from skillsync.skill.metadata import front_matter
from skillsync.support.text import decode_leniently

MAX_CHARACTERS = 512 << 10
PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
"""Not SVG, which can hold a script."""
_CPU_SECONDS = 1.0
_MAX_TOKENS = 100_000
_MAX_PICTURES = 50
_MAX_LINK_CHARACTERS = 1 << 20
_EXTERNAL = re.compile("https?://|mailto:", re.IGNORECASE)
_ALERT = re.compile(r"\[!(note|tip|important|warning|caution)\]", re.IGNORECASE)
_BOXES = {"[ ] ": "\u2610 ", "[x] ": "\u2611 ", "[X] ": "\u2611 "}


class FileContext(NamedTuple):
    """Where a text lives, for its relative links."""

    address: SkillAddress
    path: str
    files: Collection[str]
    outside: Callable[[str], str | None] = lambda path: None
    """Gives the address of a path that leads out of the skill, if it is in another one."""


class RenderedMarkdown(NamedTuple):
    html: Markup
    outline: list[tuple[str, str]]
    """The id and text of each second-level heading."""


class _OverBudget(Exception):
    pass


def picture_type(path: str) -> str | None:
    return PICTURES.get(posixpath.splitext(path)[1].lower())


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def render(text: str, context: FileContext) -> RenderedMarkdown | None:
    """Return the HTML, or None if it would take too long or come out too large."""
    if len(text) > MAX_CHARACTERS:
        return None
    env = {"until": time.thread_time() + _CPU_SECONDS, "steps": 0}
    sanitizer = _Sanitizer(context)
    try:
        source = filters.reveal_invisible(text)
        tokens = omitted_text.complete(_PARSER.parse(source, env), source)
        sanitizer.blocks(tokens)
    except (_OverBudget, RecursionError):
        return None
    options, highlighter = copy.deepcopy(_PARSER.options), Highlighter()
    options.highlight = lambda code, language, _: highlighter.block(code, language)
    html = _PARSER.renderer.render(tokens, options, env)
    # Again, since an entity such as &#x202e; has only now become a character.
    return RenderedMarkdown(Markup(filters.reveal_invisible(html)), sanitizer.anchors.outline)


def render_file(data: bytes, context: FileContext, shown: str = "") -> RenderedMarkdown | None:
    """Render a Markdown file, followed by its front matter.

    The front matter is left out if all its words are in `shown`, which the page has elsewhere.
    """
    body = front_matter.body(data)
    whole = decode_leniently(data)
    front = whole.removesuffix(body).strip()
    rendered = render(body, context) if len(whole) <= MAX_CHARACTERS else None
    if rendered is None or omitted_text.words(front) <= omitted_text.words(shown):
        return rendered
    block = omitted_text.source_block("Front matter", filters.reveal_invisible(front))
    return rendered._replace(html=rendered.html + block)


def _check_budget(state: Any, *_: object) -> bool:
    """Stop a parse that is over budget. This rule comes first, and matches nothing."""
    state.env["steps"] += 1
    late = state.env["steps"] % 16 == 0 and time.thread_time() > state.env["until"]
    if late or len(state.tokens) > _MAX_TOKENS:
        raise _OverBudget
    return False


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """Keep a destination as it was written, to be shown. `_Sanitizer` makes a URL of it."""
        return url


_OPTIONS = {"html": False, "inline_definitions": True, "store_labels": True}
_PARSER = _Parser("commonmark", _OPTIONS).enable(["table", "strikethrough"])
_PARSER.block.ruler.before(
    "table", "budget", _check_budget, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_PARSER.inline.ruler.before("text", "budget", _check_budget)


def _decorate(container: Token, first: Token) -> None:
    """Mark up GitHub's alerts and task lists."""
    if first.type != "text":
        return
    if container.type == "blockquote_open" and (alert := _ALERT.match(first.content)):
        container.attrs |= {"class": alert[1].lower(), "data-alert": alert[1].title()}
        first.content = first.content[alert.end() :]
    elif container.type == "list_item_open" and (box := _BOXES.get(first.content[:4])):
        container.attrs["class"] = "task"
        first.content = box + first.content[4:]


class _Sanitizer:
    def __init__(self, context: FileContext) -> None:
        self.anchors = Anchors()
        self._context = context
        self._pictures = 0
        self._link_characters = 0

    def blocks(self, tokens: list[Token]) -> None:
        for position, token in enumerate(tokens):
            if token.type in ("heading_open", "heading_close"):  # the page has its own h1
                token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
            if token.type == "heading_open":
                self.anchors.mark_heading(token, tokens[position + 1])
            if token.type == "inline":
                self.anchors.mark_written(token)
            if token.type in ("fence", "code_block", "table_open"):  # so that keys can scroll it
                token.attrs["tabindex"] = 0
            if token.type == "inline" and position > 1 and token.children:
                _decorate(tokens[position - 2], token.children[0])
            if style := token.attrs.pop("style", None):  # the content policy forbids it
                token.attrs["class"] = str(style).removeprefix("text-align:")
            if token.children:
                token.children = [new for old in token.children for new in self._inline(old)]

    def _inline(self, token: Token) -> list[Token]:
        # One long definition can be referred to many times.
        self._link_characters += sum(len(str(value)) for value in token.attrs.values())
        if self._link_characters > _MAX_LINK_CHARACTERS:
            raise _OverBudget
        if token.type == "link_open":
            token.attrs = self._link(normalizeLink(str(token.attrs["href"])))
        if token.type != "image":
            return [token]
        source = normalizeLink(str(token.attrs["src"]))
        path = self._path(source)
        self._pictures += 1
        if path in self._context.files and picture_type(path) and self._pictures <= _MAX_PICTURES:
            token.attrs |= {"src": self._context.address.url("raw", path), "loading": "lazy"}
            return [token, *omitted_text.aside(token.content)]
        label = Token("text", "", 0, content=f"Image: {token.content or source}")
        return [Token("link_open", "a", 1, self._link(source)), label, Token("link_close", "a", -1)]

    def _link(self, target: str) -> dict[str, str | int | float]:
        if _EXTERNAL.match(target):
            return {"href": target, "rel": "nofollow noreferrer"}
        anchor = anchors.fragment(unquote(target.partition("#")[2]))
        if target.startswith("#"):
            return {"href": anchor or "#"}
        path, context = self._path(target), self._context
        if url := links.to_path(context.address, context.files, path) or context.outside(path):
            return {"href": url + anchor}
        return {"class": "dead", "title": f"Not in this skill: {unquote(target)}"}

    def _path(self, target: str) -> str:
        written = unquote(re.split("[?#]", target, maxsplit=1)[0])
        return posixpath.normpath(posixpath.join(paths.parent(self._context.path), written))
