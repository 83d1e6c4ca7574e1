"""Text with its count of tokens, and where it can sensibly be cut."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from skillsync.agent import markdown, measure

_MOST_CHARACTERS = 20  # in one token, since nothing is cheaper than a space
_LONG_LINE = 160
_SHORTEST_LINE = 26
_SENTENCE = re.compile(r".+?(?:[.!?;] +|[\u3002\uff01\uff1f\uff1b]|\Z)", re.DOTALL)
_WORDS = re.compile(r".{1,80}(?: |\Z)|.{1,40}", re.DOTALL)


class Measured(NamedTuple):
    text: str = ""
    tokens: int = 0
    cut: bool = False

    def then(self, other: "Measured") -> "Measured":
        return Measured(self.text + other.text, self.tokens + other.tokens, self.cut or other.cut)


CUT = Measured(cut=True)


def measure_text(text: str) -> Measured:
    return Measured(text, measure.count(text))


def fit_line(text: str, room: int) -> Measured:
    """Return the text as one line and a blank one, cut to fit but never to just a few words."""
    text = " ".join(text.split())
    if (found := measure_text(f"{text}\n\n")).tokens <= room:
        return found
    lengths = range(_SHORTEST_LINE, min(len(text), 8 * room))
    fitting = bisect_right(lengths, room, key=lambda n: measure.count(f"{text[:n]} [cut]\n\n"))
    shortened = measure_text(f"{text[: lengths[fitting - 1]]} [cut]\n\n") if fitting else Measured()
    return shortened.then(CUT)


class Passage:
    """A heading and its body. Only about `most` tokens of it are ever looked at."""

    def __init__(self, heading: str, body: str, most: int) -> None:
        body = body.strip("\n").rstrip()
        self._heading = f"{heading}\n" if heading else ""
        self._body = body and f"{body}\n"[: _MOST_CHARACTERS * (most + 1)]
        self._whole = Measured()
        if body:
            fence = markdown.open_fence(self._body)  # left open, it would take in all that follows
            closing = fence and f"{fence}\n"
            self._whole = measure_text(f"{self._heading}{self._body}{closing}\n")
        self.tokens = self._whole.tokens

    def within(self, room: int) -> Measured:
        """Return as much as fits in `room`, and a blank line. A heading never stands alone."""
        if self.tokens <= room or not self._body:
            return self._whole
        spent, length, best = measure.count(self._heading) + 1, 0, None
        for piece, ending in _pieces(self._body):
            spent, length = spent + measure.count(piece), length + len(piece)
            if spent > room:
                break
            if ending and spent + _cost(ending) <= room:
                best = length, ending, spent + _cost(ending)
        if best is None:
            return CUT
        length, ending, tokens = best
        return Measured(f"{self._heading}{self._body[:length]}{ending}\n", tokens, cut=True)


_cost = lru_cache(64)(measure.count)


def _pieces(body: str) -> Iterator[tuple[str, str | None]]:
    """Yield each piece with the ending for a cut after it, or None where a cut would mislead."""
    fence = ""
    for match in re.finditer(r"[^\n]*\n|[^\n]+", body):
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


def _parts(line: str) -> Iterator[str]:
    for sentence in _SENTENCE.findall(line):
        yield from _WORDS.findall(sentence) if len(sentence) > 2 * _LONG_LINE else [sentence]
