"""What may enter a profile. Whoever can clone the registry reads it, and so does every prompt."""

import re
import unicodedata

from skillsync.skill import findings
from skillsync.support.errors import Error, UsageError

ITEM_CHARACTERS = 300
# A model retells a conversation loosely, so this is warier than the checks on skills.
_LOOSE_SECRET = re.compile(
    r"(?i:pass(?:word|wd|phrase)|secret|token|api[ _-]?key|bearer)[\"'`]?(?: is | ?[=:] ?| )[\"'`]?"
    r"(?=[^\s\"'`]{0,60}[0-9])(?=[^\s\"'`]{0,60}[A-Za-z])[^\s\"'`]{7,}"
    r"|\bsk-[\w-]{16,}|://[^\s/:@]+:[^\s/@]+@|\beyJ[\w-]{10,}\.[\w-]{10,}"
    r"|\b(?=[A-Za-z]*[0-9])(?=[a-z0-9]*[A-Z])(?=[A-Z0-9]*[a-z])[A-Za-z0-9]{32,}"
)


def clean(text: str, most: int = ITEM_CHARACTERS) -> str:
    """One line. Raises for what is empty, too long, secret or hidden."""
    line = " ".join(text[: 20 * most].split())
    if not line:
        raise UsageError("the text is empty", "Give some text.")
    if len(line) > most or len(text) > 20 * most:
        raise UsageError(f"a text is over the limit of {most:,} characters", "Shorten it.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in line):
        raise UsageError("a text has control characters or invalid UTF-8", "Remove them.")
    found = findings.scan_file("profile.txt", line.encode())
    if found or _LOOSE_SECRET.search(line):
        what = found[0].what if found else "what looks like a credential"
        raise Error(f"a text has {what}", "Leave it out: anyone with the registry can read this.")
    return line


def key(text: str) -> str:
    """The same for texts that differ only in case, spacing and closing punctuation."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .!;,\u3002")


def is_echo(new: str, old: str) -> bool:
    """A model says the same thing again in nearly the same words."""
    ours, theirs = (set(re.findall(r"\w+", key(text))) for text in (new, old))
    return len(ours & theirs) >= 0.8 * len(ours | theirs)
