"""What may enter a profile. Whoever can clone the registry reads it, and so does every prompt."""

import re
import unicodedata
from collections.abc import Iterator

from skillsync.skill.checks import findings
from skillsync.support.errors import Error, UsageError

ITEM_CHARACTERS = 300
DOMAIN_CHARACTERS = 120
# A model retells a conversation loosely, so this is warier than the checks on skills.
_NAMED = re.compile(
    r"(?:(pass(?:word|wd|phrase))|secret|token|(?:api|access|secret)[ _-]?key|bearer"
    r"|authorization: basic)[\"'`]?( is | ?[=:] ?| )[\"'`]?(?=([^\s\"'`]{6,}))",
    re.IGNORECASE,
)
_UNNAMED = re.compile(
    r"\bsk-(?=[\w-]*[0-9])[\w-]{16,}|\beyJ[\w-]{10,}\.[\w.-]{10,}"
    r"|://[^\s/:@]+:(?![$<{%*]|(?i:pass(?:word)?|pwd?|secret|token)@)[^\s/@]+@"
    r"|\b(?=(?:[A-Za-z]*+[0-9]++){3})(?=[a-z0-9]*[A-Z])(?=[A-Z0-9]*[a-z])[A-Za-z0-9]{32,}"
)
# What advice says after those words: a variable, a placeholder, a length, an algorithm.
_NO_VALUE = re.compile(
    r"[$<{%]|[A-Z][A-Z0-9]*_[A-Z0-9_]+\W*$|[0-9]{1,4}[-+]?[a-z]+\W*$|[\w.]+[(\[]"
    r"|(?i:argon2|pbkdf2|sha-?[0-9]|base(?:32|64)|utf-?[0-9]|oauth ?2|aes-?[0-9]|rsa-?[0-9]|md5"
    r"|(?:ed|x)25519|[hre]s(?:256|384|512)|[a-z]{1,2}[0-9]{3}k|1password|uuid|v?[0-9]+\.[0-9])"
)


def clean(text: str, most: int = ITEM_CHARACTERS) -> str:
    """Return the text as one line. Raise if it is empty, too long, secret or hidden."""
    line = " ".join(text[: 20 * most].split())
    if not line:
        raise UsageError("the text is empty", "Give some text.")
    if len(line) > most or len(text) > 20 * most:
        raise UsageError(f"a text is over the limit of {most:,} characters", "Shorten it.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in line):
        raise UsageError("a text has control characters or invalid UTF-8", "Remove them.")
    found = findings.scan_file("profile.txt", line.encode())
    if found or _UNNAMED.search(line) or any(map(_is_value, _NAMED.finditer(line))):
        what = found[0].what if found else "what looks like a credential"
        raise Error(f"a text has {what}", "Leave it out: anyone with the registry can read this.")
    return line


def credential_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each loosely written credential, for redaction.

    A wrong guess costs little there, so whatever is assigned to a password or a key counts too.
    """
    yield from (match.span() for match in _UNNAMED.finditer(text))
    for named in _NAMED.finditer(text):
        password, link, _ = named.groups()
        is_assigned = link.strip() in ("=", ":") or (password and link == " is ")
        if is_assigned or _is_value(named):
            yield named.span(3)


def _is_value(named: re.Match[str]) -> bool:
    password, link, value = named.groups()
    if _NO_VALUE.match(value):
        return False
    # A name such as k8s-prod-db has digits too, but only in short words.
    parts = [value] if password and link != " " else re.split(r"[-_./:,]", value)
    return any(len(part) >= 6 and re.search("[0-9]", part) and part.isascii() for part in parts)


def key(text: str) -> str:
    """Return the text without differences of case, spacing and closing punctuation."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .!;,\u3002")


def is_near_duplicate(new: str, old: str) -> bool:
    """Whether two texts share nearly all their words, as when a model repeats itself."""
    ours, theirs = (set(re.findall(r"\w+", key(text))) for text in (new, old))
    return len(ours & theirs) >= 0.8 * len(ours | theirs)
