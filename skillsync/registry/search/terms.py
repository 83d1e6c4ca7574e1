"""Turning skills and queries into the same words. FTS5 only splits them at ASCII, and stems."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from skillsync.skill import limits, names

QUERY_CHARACTERS = 50_000
MOST_TERMS = 256
PREFIX = "*"
"""Ends a term that matches every word which begins with it."""
_FEW_WORDS = 8
_SHORTEST_PREFIX = 3

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"
_WORD = re.compile(f"{_LETTER}+")
_COMPOUND = re.compile(f"{_LETTER}+(?:[-_.]{_LETTER}+)*")
# The sign leads each pattern, which lets the scan of a long text skip ahead.
_PLUSES = re.compile(r"\+\+(?<=\b[cg]\+\+)")
_SHARP = re.compile(r"#(?<=\b[cf]#)")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark off the words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+"
)
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\ufe00-\ufe0f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})

_FUNCTION_WORDS = """
    a about above after again all also am an and any are aren as at be because been before being
    below between both but by can could couldn d did didn do does doesn doing don during each few
    for from further had has have having he her here hers him his how i if in into is isn it its
    itself just ll m may me might more most much must my myself no nor not of off on once only or
    other our ours out over own please re s same shall she should shouldn so some such t than that
    the their theirs them then there these they this those through to too under until up us ve very
    was wasn we were what when where which while who whom whose why will with won would wouldn you
    your yours yourself
"""
_COMMON = frozenset(_FUNCTION_WORDS.split())


def of_skill(text: str) -> str:
    return _plain(text, singles=True)


def of_query(text: str) -> dict[str, int]:
    """Return the words, phrases and prefixes to look for, with their counts. None holds a quote."""
    plain = _plain(text[:QUERY_CHARACTERS], singles=False)
    words = _WORD.findall(plain)
    said = Counter([word for word in words if word not in _COMMON] or words)
    if len(words) <= _FEW_WORDS:
        # Whoever types postgres also means PostgreSQL.
        said.update([word + PREFIX for word in said if _may_be_prefix(word)])
        # Whoever types read_csv prefers it to a text that has the two words apart.
        parts = map(_WORD.findall, _COMPOUND.findall(plain))
        said.update(" ".join(part) for part in parts if len(part) > 1)
    return dict(said.most_common(MOST_TERMS))


def plain_words(said: Iterable[str]) -> set[str]:
    """Return the terms of a query that are single words, apart from the commonest."""
    return {term for term in said if not term.endswith(PREFIX) and " " not in term} - _COMMON


def count_words(said: Collection[str]) -> int:
    """Return how many words a query has. A compound, such as read_csv, is one."""
    compounds = [term.split() for term in said if " " in term]
    return len(plain_words(said).difference(*compounds)) + len(compounds)


def telling(text: str) -> set[str]:
    """Return the distinct words, without the commonest."""
    return set(_WORD.findall(_plain(text, singles=False))) - _COMMON


def as_name(text: str) -> str:
    """Return the skill name that the whole query spells, if it could be one."""
    return names.normalize(_spell_signs(text.lower())) if len(text) <= limits.NAME_BYTES else ""


def _may_be_prefix(word: str) -> bool:
    return len(word) >= _SHORTEST_PREFIX and word not in _COMMON


def _plain(text: str, *, singles: bool) -> str:
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: _fold(run[0], singles), text)
    return _spell_signs(text.lower())


def _spell_signs(text: str) -> str:
    return _SHARP.sub("sharp ", _PLUSES.sub("pp ", text))


def _fold(run: str, singles: bool) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", run).casefold()).translate(_STROKED)
    kept = "".join(map(_kept, unicodedata.normalize("NFC", bare)))
    return _UNSPACED.sub(lambda found: _pairs(found[0], singles), kept)


@lru_cache(maxsize=8192)
def _kept(character: str) -> str:
    return character if character.isascii() or unicodedata.category(character)[0] in "LNM" else " "


def _pairs(run: str, singles: bool) -> str:
    """Split unspaced text into overlapping pairs, and `singles` for words of one character."""
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return f" {' '.join([*pairs, *run] if singles or not pairs else pairs)} "
