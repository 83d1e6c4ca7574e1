"""Estimating tokens without a vocabulary. Two texts joined never cost more than they did apart.

The weights are in twentieths of a token. `python -m benchmarks.tokens` compares them with real
tokenizers. Bytes are translated and counted, which is several times faster than a pattern.
"""

import string
from collections.abc import Iterable


def _table(**marks: Iterable[int]) -> bytes:
    """Return a table that turns each keyword's bytes into that letter, and others into a space."""
    marked = {byte: ord(mark) for mark, members in marks.items() for byte in members}
    return bytes(marked.get(byte, 32) for byte in range(256))


_LOWER, _DIGITS = string.ascii_lowercase.encode(), string.digits.encode()
_CASES = _table(a=_LOWER, A=_LOWER.upper())
# A run of one kind is split into pieces of this length, and each has this weight.
_RUNS = tuple(
    (_table(x=members), b"x" * length, b"x" * length + b" ", weight)
    for members, length, weight in (
        (_LOWER, 8, 20),
        (string.punctuation.encode(), 3, 16),
        (_DIGITS, 3, 14),
        (b"\n", 2, 20),
        (b"\t", 4, 20),
    )
)
_SINGLES = {
    1: b" ",
    # Some vocabularies spend a token on three digits, and others on each.
    10: _DIGITS,
    # The rest go by the first byte of a character. These start Cyrillic.
    11: b"\xd0\xd1",
    # The letters are rare in English and in code, so a sign of base64 or another language.
    20: bytes([*b"jqzJQZ\x7f", *range(9), *range(11, 32), *range(0xC2, 0xD0), *range(0xD2, 0xE0)]),
    27: bytes(range(0xE0, 0xF0)),
    60: bytes(range(0xF0, 0xF8)),
}
_WEIGHTS = bytes(sum(w for w, members in _SINGLES.items() if n in members) for n in range(256))
_FREE = bytes(n for n in range(256) if not _WEIGHTS[n])


def count(text: str) -> int:
    data = text.encode(errors="surrogatepass") + b" "
    cost = sum(data.translate(_WEIGHTS, _FREE)) - 1
    for table, piece, padded, weight in _RUNS:
        cost += weight * data.translate(table).replace(b"x ", padded).count(piece)
    # Capitals go in pairs, and one that is left over is free at the start of a word.
    cost += 20 * data.translate(_CASES).replace(b"A ", b"AA ").count(b"AA")
    return -(-cost // 20)
