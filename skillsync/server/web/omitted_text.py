"""Adding back the text that formatted Markdown leaves out.

An agent reads a skill's source, so a person who reviews its page must see every word of it.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from markdown_it.token import Token
from markupsafe import Markup

# ASCII punctuation is Markdown's syntax. Anything else can carry meaning.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")
_ASIDE = Markup(' <span class="as-written">{}</span>')
_LINE = Markup('<p class="as-written">{}</p>\n')
_BLOCK = Markup('<p class="as-written">{}</p>\n<pre class="plain">{}</pre>\n')
_LEFT_OUT = "Formatting leaves out some of this text, which agents read:"


def complete(tokens: list[Token], text: str) -> list[Token]:
    """Return the tokens of `text`, with more that show what would otherwise be hidden.

    The usual things are shown in place. Then each block is compared with its source, and any lines
    that still have a word missing are shown after it. That covers surplus table cells, nesting
    beyond the parser's limit, and whatever else the parser drops.
    """
    lines = re.split(r"\r\n?|\n", text.replace("\0", "\ufffd"))
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    completed, done = list[Token](), 0
    for start, end in pairwise([*starts, len(tokens)]):
        block = [new for token in tokens[start:end] for new in _in_place(token, lines)]
        span = tokens[start].map
        until = span[1] if span and end < len(tokens) else len(lines)
        completed += [*block, *_left_out(lines[done:until], block)]
        done = until
    return completed


def words(text: str) -> Counter[str]:
    """Count the words of a text. An entity counts as the character that it stands for."""
    return Counter(_WORD.findall(html.unescape(text).casefold()))


def source_block(label: str, text: str) -> Markup:
    """Return HTML that shows a text as it was written."""
    return _BLOCK.format(label, text)


def aside(text: str) -> list[Token]:
    """Return the tokens that show a remark within a line, or none if it is empty."""
    return [_markup("html_inline", _ASIDE, text)] if text else []


def _in_place(token: Token, lines: list[str]) -> list[Token]:
    if token.type == "definition" and token.map:
        source = "\n".join(lines[token.map[0] : token.map[1]])
        return [_markup("html_block", _LINE, source)]
    if token.type == "fence" and token.info.strip():
        return [_markup("html_block", _LINE, token.info.strip()), token]
    if token.children:
        token.children = list(_with_destinations(token.children))
    return [token]


def _with_destinations(tokens: list[Token]) -> Iterator[Token]:
    """Follow each link and image with its destination and title."""
    opened: list[int] = []
    for at, token in enumerate(tokens):
        yield token
        if token.type == "image":
            yield from _destination(token, "src", "")
        elif token.type == "link_open":
            opened.append(at)
        elif token.type == "link_close":
            start = opened.pop()
            label = "".join(inner.content for inner in tokens[start:at])
            yield from _destination(tokens[start], "href", label)


def _destination(token: Token, attribute: str, label: str) -> Iterator[Token]:
    if "label" in token.meta or token.markup == "autolink":  # it is shown where it is written
        return
    target, title = str(token.attrs[attribute]), token.attrs.get("title")
    if title:
        yield from aside(f'({target} "{title}")')
    elif target == label:  # the link's own text shows it
        yield Token("html_inline", "", 0, meta={"shown": target})
    elif target:
        yield from aside(f"({target})")


def _left_out(lines: list[str], block: list[Token]) -> list[Token]:
    """Return a token with the lines that hold more of some word than the block shows."""
    missing = words("\n".join(lines)) - words(" ".join(_shown(block)))
    if not missing:
        return []
    source = "\n".join(line for line in lines if not missing.keys().isdisjoint(words(line)))
    return [Token("html_block", "", 0, content=str(source_block(_LEFT_OUT, source)))]


def _shown(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield from _shown(token.children or ())
        elif token.type == "list_item_open":
            yield token.info  # its number
        else:
            # A reference's label is shown with its definition.
            yield from (token.meta.get("shown", token.content), token.meta.get("label", ""))


def _markup(kind: str, template: Markup, text: str) -> Token:
    return Token(kind, "", 0, content=str(template.format(text)), meta={"shown": text})
