"""Skill names, which are also folder names."""

import re
import unicodedata

from skillsync.skill import limits

_PLAIN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
# Letters and marks that draw nothing would let one name pose as another.
_INVISIBLE = re.compile("VARIATION SELECTOR|HANGUL.* FILLER|GRAPHEME JOINER|KHMER VOWEL INHERENT")


def normalize(text: str) -> str:
    """Kebab-case `text`, keeping the letters, digits and marks of every script."""
    if _PLAIN.fullmatch(text):
        return text
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    kept = " "
    for character in folded:
        kept += character if _belongs(character, starts_word=kept[-1] == " ") else " "
    return "-".join(kept.split())


def is_valid(name: str) -> bool:
    return bool(name) and normalize(name) == name and len(name.encode()) <= limits.NAME_BYTES


def is_portable(name: str) -> bool:
    """Return whether other tools take a name: at most 64 of a-z, 0-9 and single hyphens."""
    return len(name) <= 64 and bool(_PLAIN.fullmatch(name))


def _belongs(character: str, *, starts_word: bool) -> bool:
    kind = unicodedata.category(character)[0]
    if kind not in ("LN" if starts_word else "LNM"):
        return False
    return character.isascii() or not _INVISIBLE.search(unicodedata.name(character, ""))
