"""Finding the entries that a prompt is about. In memory, since it runs for every completion."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from skillsync.registry.search import terms

_PROMPT_END = 600
_MOST_POSTINGS = 1000
_SHARE_OF_BEST = 0.4
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(?<=([bdgmnprt]))\1$")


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

    def best(self, words: set[str], most: int, *, evidence: int = 1) -> list[int]:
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
    return set(map(_stem, terms.telling(text)))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return _DOUBLED.sub("", _ENDING.sub("", word[:40]))
