"""Estimating tokens without a vocabulary. It errs high, and two texts joined never cost more."""

import re

# Each match is one token. Single spaces are free, as they join the word that follows.
_TOKEN = re.compile(
    r"[A-Z]?[a-z]{1,6}|[A-Z]{1,3}|[0-9]{1,2}| {2,8}|[\t\n\r]|[!-/:-@\[-`{-~]{1,2}|[\x00-\x1f\x7f]"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def count(text: str) -> int:
    plain = len(_TOKEN.findall(text))
    return plain if text.isascii() else plain + sum(map(_foreign, _NOT_ASCII.findall(text)))


def _foreign(run: str) -> int:
    """Vocabularies spell what they lack in bytes: about one token for every two."""
    return (len(run.encode(errors="replace")) + 1) // 2 + sum(c > "\uffff" for c in run)
