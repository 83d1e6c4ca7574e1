"""As much of Markdown as it takes to find headings, paragraphs and code.

markdown-it-py takes 17 to 28 times as long, and misses headings and items as people paste them.
"""

import re
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from skillsync.skill.metadata import front_matter

# A `---` that no key follows at once is a horizontal rule.
_OPENS_FRONT_MATTER = re.compile(r"---\n[\w-]+:")
_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0\u3000]+|(?=[^\x00-\x7f]))(\S.{0,200})$")
_UNDERLINE = re.compile(r"(={3,}|-{3,})[ \t]*$")
_LABEL = re.compile(r"(?:\*\*|__|\[)(\w[^*\]]{0,40})(?:\*\*|__|\]):?$|(\w[\w &/]{0,40})[:\uff1a]$")
ITEM = re.compile(r"(?:[-*+\u2022]|\d{1,3}[.)])[ \t\xa0\u3000]+")


class Heading(NamedTuple):
    level: int
    title: str
    line: str


class Section(NamedTuple):
    headings: tuple[Heading, ...]
    """The headings that it is under, ending with its own."""
    body: str

    @property
    def title(self) -> str:
        return self.headings[-1].title if self.headings else ""


def sections(text: str, *, labels: bool = False) -> Iterator[Section]:
    """Split at headings. With `labels`, `**Rules**` or `Rules:` is one of the lowest level."""
    headings, body, fence = tuple[Heading, ...](), list[str](), ""
    if _OPENS_FRONT_MATTER.match(text) and (bounds := front_matter.locate(text)):
        text = text[bounds.body :]
    for line in text.split("\n"):
        if not fence and (found := _heading(line, body, labels)):
            if found.line != line:
                body.pop()
            if headings or "".join(body).strip():
                yield Section(headings, "\n".join(body).strip("\n"))
            headings, body = (*(one for one in headings if one.level < found.level), found), []
        else:
            fence = fence_after(line, fence)
            body.append(line)
    if headings or "".join(body).strip():
        yield Section(headings, "\n".join(body).strip("\n"))


def blocks(body: str) -> Iterator[str]:
    """Yield paragraphs and list items, each with its code, indented lines and blank lines."""
    block, fence = list[str](), ""
    for line in body.split("\n"):
        starts = line[:1].strip() and not (fence or _FENCE.match(line))
        if starts and block and (ITEM.match(line) or not block[-1].strip()):
            yield "\n".join(block) + "\n"
            block = []
        fence = fence_after(line, fence)
        block.append(line)
    if "".join(block).strip():
        yield "\n".join([*block, fence] if fence else block) + "\n"


def fence_after(line: str, fence: str) -> str:
    """Return the code fence that is open after `line`, given the one that was open before it."""
    found = _FENCE.match(line)
    if found and fence:
        return "" if found[1].startswith(fence) and not found[2].strip() else fence
    return found[1] if found else fence


def open_fence(text: str) -> str:
    """Return the code fence that is still open at the end."""
    lines = text.split("\n") if "```" in text or "~~~" in text else []
    return reduce(lambda fence, line: fence_after(line, fence), lines, "")


def _heading(line: str, above: list[str], labels: bool) -> Heading | None:
    if found := _HEADING.match(line):
        return Heading(len(found[1]), found[2].rstrip(" \t#"), line)
    if above and _UNDERLINE.match(line) and re.fullmatch(r"[^\W\d].{0,80}", above[-1]):
        is_alone = len(above) == 1 or not above[-2].strip()
        level = 1 if line[0] == "=" else 2
        return Heading(level, above[-1].strip(), f"{'#' * level} {above[-1]}") if is_alone else None
    found = _LABEL.match(line.rstrip()) if labels else None
    return found and Heading(7, (found[1] or found[2]).rstrip(":"), line)
