"""Text that knows its cost, and where it can sensibly be cut."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skillsync.agent import measure

_LONG_LINE = 160
_SENTENCE = re.compile(r".+?(?:[.!?;] +|[\u3002\uff01\uff1f\uff1b]|\Z)", re.DOTALL)
_WORDS = re.compile(r".{1,120}(?: +|\Z)|.{1,40}", re.DOTALL)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


class Text(NamedTuple):
    text: str = ""
    tokens: int = 0
    cut: bool = False

    def then(self, other: "Text") -> "Text":
        return Text(self.text + other.text, self.tokens + other.tokens, self.cut or other.cut)


CUT = Text(cut=True)


def whole(text: str) -> Text:
    return Text(text, measure.count(text))


class Passage:
    """A heading and its body. Only about `most` tokens of it are ever looked at."""

    def __init__(self, heading: str, body: str, most: int) -> None:
        body = body.strip("\n").rstrip()
        self._heading = whole(f"{heading}\n" if heading else "")
        self._pieces: list[str] = []
        self._endings: list[Text | None] = []
        self._complete = True
        costs: list[int] = []
        spent = 0
        for piece, ending in _pieces(f"{body}\n") if body else ():
            if spent > most:
                self._complete = False
                break
            self._pieces.append(piece)
            self._endings.append(None if ending is None else whole(ending))
            costs.append(measure.count(piece))
            spent += costs[-1]
        self._totals = list(accumulate(costs))

    def within(self, room: int) -> Text:
        """With a blank line after it. A heading never stands without any of its body."""
        if not self._pieces:
            return Text()
        left = room - self._heading.tokens - 1
        if self._complete and self._totals[-1] <= left:
            return self._first(len(self._pieces), Text())
        for count in range(bisect_right(self._totals, left), 0, -1):
            ending = self._endings[count - 1]
            if ending and self._totals[count - 1] + ending.tokens <= left:
                return self._first(count, ending).then(CUT)
        return CUT

    def _first(self, count: int, ending: Text) -> Text:
        body = Text("".join(self._pieces[:count]), self._totals[count - 1])
        return self._heading.then(body).then(ending).then(Text("\n", 1))


def sections(text: str) -> Iterator[tuple[str, str]]:
    """Each Markdown heading's title with its text, the heading's line included."""
    title, lines, fence = "", list[str](), ""
    for line in text.splitlines(keepends=True):
        if not fence and (found := re.match(r"#{1,6} +(.*)", line)):
            if "".join(lines).strip():
                yield title, "".join(lines)
            title, lines = found[1].strip(" #"), []
        fence = _fence_after(line, fence)
        lines.append(line)
    if "".join(lines).strip():
        yield title, "".join(lines)


def _pieces(body: str) -> Iterator[tuple[str, str | None]]:
    """Each piece, and what would have to follow to stop there; None where it would mislead."""
    fence = ""
    for match in re.finditer(r"[^\n]*\n", body):
        line, opened = match[0], not fence
        fence = _fence_after(line, fence)
        closing = f"{fence}\n[cut]\n" if fence else "[cut]\n"
        if len(line) > _LONG_LINE:
            *parts, line = _parts(line)
            yield from ((part, f"\n{closing}") for part in parts)
        leads_on = not line.strip() or (opened and (fence or match[0].startswith("#")))
        yield line, None if leads_on else closing


def _parts(line: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(line):
        yield from _WORDS.findall(sentence) if len(sentence) > 3 * _LONG_LINE else [sentence]


def _fence_after(line: str, fence: str) -> str:
    found = _FENCE.match(line)
    if found and fence:
        return "" if found[1].startswith(fence) else fence
    return found[1][:12] if found else fence
