"""Text that knows its cost, and where it can sensibly be cut."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from skillsync.agent import markdown, measure

_LONG_LINE = 160
_SHORTEST_LINE = 26
_SENTENCE = re.compile(r".+?(?:[.!?;] +|[\u3002\uff01\uff1f\uff1b]|\Z)", re.DOTALL)
_WORDS = re.compile(r".{1,80}(?: |\Z)|.{1,40}", re.DOTALL)


class Text(NamedTuple):
    text: str = ""
    tokens: int = 0
    cut: bool = False

    def then(self, other: "Text") -> "Text":
        return Text(self.text + other.text, self.tokens + other.tokens, self.cut or other.cut)


CUT = Text(cut=True)


def whole(text: str) -> Text:
    return Text(text, measure.count(text))


def line(text: str, room: int) -> Text:
    """One line and a blank one, shortened if it must be, but never to its first few words."""
    text = " ".join(text.split())
    if (found := whole(f"{text}\n\n")).tokens <= room:
        return found
    lengths = range(_SHORTEST_LINE, min(len(text), 8 * room))
    fitting = bisect_right(lengths, room, key=lambda n: measure.count(f"{text[:n]} [cut]\n\n"))
    shortened = whole(f"{text[: lengths[fitting - 1]]} [cut]\n\n") if fitting else Text()
    return shortened.then(CUT)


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
        self.tokens = self._heading.tokens + spent + 1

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


def _pieces(body: str) -> Iterator[tuple[str, str | None]]:
    """Each piece, and what would have to follow to stop there; None where it would mislead."""
    fence = ""
    for match in re.finditer(r"[^\n]*\n", body):
        last, was_outside = match[0], not fence
        fence = markdown.fence_after(last, fence)
        closing = f"{fence}\n[cut]\n" if fence else "[cut]\n"
        leads_on = not last.strip() or (was_outside and (fence or last.startswith("#")))
        if len(last) > _LONG_LINE:
            *parts, last = _parts(last)
            # Half of a line that opens or closes code would do neither.
            ending = f"\n{closing}" if was_outside == (not fence) else None
            yield from ((part, ending) for part in parts)
        is_label = not fence and last.rstrip("*_ \n").endswith((":", "\uff1a"))
        yield last, None if leads_on or is_label else closing
    if fence:  # left open, it would take in all that follows
        yield f"{fence}\n", None


def _parts(line: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(line):
        yield from _WORDS.findall(sentence) if len(sentence) > 2 * _LONG_LINE else [sentence]
