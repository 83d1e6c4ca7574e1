"""Finding the entries that a prompt is about. In memory, since it runs for every completion."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, reduce

from skillsync.registry.search import terms

_PROMPT_END = 600
_MOST_POSTINGS = 1000
_SHARE_OF_BEST = 0.4
_ENDINGS = (
    re.compile(r"(?<=\w{3})(?<![su])s$"),
    re.compile(r"(?<=\w{3})(?:ing|ed)$|(?<=\w{5})(?:ment|ion)$"),
    re.compile(r"(?<=\w{3})(?:ie|[eiy])$"),
    re.compile(r"(?<=([bdgmnprt]))\1$"),
)
# An archive is too small to tell by itself which words say nothing of a subject.
_EVERYDAY = """
    ask back bad best better big come day else end even ever every example explain fine find first
    get give go going good got great hello help hey hi idea keep kind know last less let like little
    long look lot made make many maybe mean morning need never always new next now often ok okay old
    one part people put quick really right said say see seem short show since small something start
    still sure take tell thank thing think three time today tomorrow took try two use used using
    want way week well went without work write wrote year yes yesterday yet
    что как это для или если мне при так все чтобы пожалуйста
"""
# Single letters, small numbers, years; pairs of kana, or with a Chinese function word.
_EMPTY = re.compile(
    r"[^\u3400-\ud7af]|\d\d|20\d\d|.?[\u3040-\u309f].?"
    r"|.?[的了是在我你他她它们这那吗呢吧请么怎如何和与一个不有要把就都也很帮].?"
    r"|可以|今天|问题|使用|时候|谢谢"
)


def words_of_prompt(prompt: str) -> set[str]:
    """A long prompt says what it wants at its start or its end."""
    if len(prompt) > 2 * _PROMPT_END:
        prompt = f"{prompt[:_PROMPT_END]} {prompt[-_PROMPT_END:]}"
    return _words(prompt)


class Recall:
    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        """Each entry is a title and a text."""
        self._count = len(entries)
        self._postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, (title, text) in enumerate(entries):
            titled = _words(title)
            for word in titled | _words(text):
                self._postings[word].append((number, 2 if word in titled else 1))

    def best(self, words: set[str], most: int, *, evidence: int) -> list[int]:
        """Those that share `evidence` words with the prompt, a word of the title being two."""
        scores: dict[int, float] = defaultdict(float)
        shared: dict[int, int] = defaultdict(int)
        room = _MOST_POSTINGS
        for word in sorted(
            words & self._postings.keys(), key=lambda w: (len(self._postings[w]), w)
        ):
            postings = self._postings[word]
            rarity = math.log(1 + self._count / len(postings))
            for number, weight in postings[-room:]:
                scores[number] += rarity * weight
                shared[number] += weight
            if (room := room - len(postings)) <= 0:
                break
        needed = min(evidence, len(words))
        fitting = [number for number in scores if shared[number] >= needed]
        ranked = sorted(fitting, key=lambda number: (-scores[number], -number))[:most]
        return [n for n in ranked if scores[n] >= _SHARE_OF_BEST * scores[ranked[0]]]


def _words(text: str) -> set[str]:
    return set(map(_telling, terms.telling(text))) - {""}


@lru_cache(maxsize=20_000)
def _telling(word: str) -> str:
    stem = _stem(word)
    return "" if stem in _EVERYDAY_STEMS or _EMPTY.fullmatch(word) else stem


def _stem(word: str) -> str:
    return reduce(lambda rest, ending: ending.sub("", rest), _ENDINGS, word[:40])


_EVERYDAY_STEMS = frozenset(map(_stem, _EVERYDAY.split()))
