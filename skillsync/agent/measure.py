"""Estimating tokens without a vocabulary. Two texts joined never cost more than they did apart.

The weights are in twentieths of a token. `python -m benchmarks.tokens` compares them with real
tokenizers.
"""

import re

_WEIGHTS = (
    (re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,2}|\n{1,2}|\t{1,4}|[\x00-\x08\x0b-\x1f\x7f]"), 20),
    # Some vocabularies spend a token on three digits, and others on each.
    (re.compile(r"[0-9]{1,3}"), 14),
    (re.compile(r"[0-9]"), 10),
    (re.compile(r"[!-/:-@\[-`{-~]{1,3}"), 16),
    # Rare in English and in code, so a sign of what no vocabulary knows: base64, other languages.
    (re.compile(r"[jqzJQZ]"), 20),
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def count(text: str) -> int:
    cost = text.count(" ") + sum(weight * len(kind.findall(text)) for kind, weight in _WEIGHTS)
    if not text.isascii():
        cost += sum(map(_foreign, _NOT_ASCII.findall(text)))
    return -(-cost // 20)


def _foreign(character: str) -> int:
    if "\u0400" <= character <= "\u045f":  # Cyrillic
        return 11
    return 20 if character < "\u0800" else 27 if character <= "\uffff" else 60
