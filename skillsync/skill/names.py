"""Skill names, which are also folder names."""

import re
import unicodedata

from skillsync.skill import limits

_PLAIN = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


def normalize(text: str) -> str:
    """Kebab-case `text`, keeping the letters, digits and marks of every script."""
    if _PLAIN.fullmatch(text):
        return text
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())
    kept = "".join(c if _belongs(c) else " " for c in folded)
    return "-".join(kept.split())


def is_valid(name: str) -> bool:
    return bool(name) and normalize(name) == name and len(name.encode()) <= limits.NAME_BYTES


def _belongs(character: str) -> bool:
    category = unicodedata.category(character)
    if category[0] == "M":
        return "VARIATION SELECTOR" not in unicodedata.name(character, "")
    return category[0] in "LN"
