"""Finding the entries that a prompt is about. In memory, since it runs for every completion."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, reduce

from skillsync.registry.search import terms

_END_BYTES = 600
_MANY_WORDS = 50
_MOST_POSTINGS = 250
_TALLY = 512
_SHARE_OF_BEST = 0.4
# snowballstemmer takes a long prompt past the target of 1 ms.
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


def prompt_keywords(prompt: str) -> set[str]:
    """Return the words to match. A long prompt says what it wants at its start or its end."""
    if len(prompt) > 2 * _END_BYTES:
        prompt = prompt[: _END_BYTES + 1] + prompt[-_END_BYTES:]
    if len(data := prompt.encode(errors="replace")) > 2 * _END_BYTES:
        prompt = b" ".join((data[:_END_BYTES], data[-_END_BYTES:])).decode(errors="ignore")
    found = terms.telling(prompt)
    # Pairs of characters have no stem, and among so many it is harmless to keep the empty ones.
    pairs = {word for word in found if word >= "\u3400"} if len(found) > _MANY_WORDS else set()
    return (pairs | set(map(_keyword, found - pairs))) - {""}


class WordIndex:
    def __init__(self, entries: Sequence[tuple[str, str]]) -> None:
        """Index entries, each a title and a text."""
        found: dict[str, list[int]] = defaultdict(list)
        for number, (title, text) in enumerate(entries):
            titled = _keywords(title)
            # A word of the title counts twice.
            for word in (*titled, *(titled | _keywords(text))):
                found[word].append(number)
        spread = {word: len({*numbers}) for word, numbers in found.items()}
        rarest_first = sorted(found, key=lambda word: (spread[word], word))
        self._ranks = {word: rank for rank, word in enumerate(rarest_first)}
        self._postings = [array("I", found[word]) for word in rarest_first]
        # One addition keeps both an entry's score and, in the low bits, its count of words.
        rarities = (math.log(1 + len(entries) / spread[word]) for word in rarest_first)
        self._gains = array("I", (round(100 * rarity) * _TALLY + 1 for rarity in rarities))

    def best(self, words: set[str], most: int, *, evidence: int) -> list[int]:
        """Rank the entries that share `evidence` words with the prompt. Title words count twice."""
        scores: dict[int, int] = {}
        room = _MOST_POSTINGS
        for rank in sorted([rank for rank in map(self._ranks.get, words) if rank is not None]):
            postings, gain = self._postings[rank], self._gains[rank]
            for number in postings[-room:]:
                scores[number] = scores.get(number, 0) + gain
            if (room := room - len(postings)) <= 0:
                break
        needed = min(evidence, len(words))
        fitting = [score for score in scores.values() if score % _TALLY >= needed]
        if not fitting:
            return []
        top = sorted(fitting)[-most:]
        least = max(top[0], _SHARE_OF_BEST * top[-1])
        ranked = [(s, n) for n, s in scores.items() if s >= least and s % _TALLY >= needed]
        return [number for _, number in sorted(ranked, reverse=True)[:most]]


def _keywords(text: str) -> set[str]:
    return set(map(_keyword, terms.telling(text))) - {""}


@lru_cache(maxsize=20_000)
def _keyword(word: str) -> str:
    stem = _stem(word)
    return "" if stem in _EVERYDAY_STEMS or _EMPTY.fullmatch(word) else stem


def _stem(word: str) -> str:
    return reduce(lambda rest, ending: ending.sub("", rest), _ENDINGS, word[:40])


_EVERYDAY_STEMS = frozenset(map(_stem, _EVERYDAY.split()))
