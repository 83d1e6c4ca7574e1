"""Taking credentials out of a conversation before a model is asked to study it."""

import re
from collections.abc import Iterable, Iterator

from skillsync.agent import item_checks
from skillsync.skill.checks import findings

REDACTED = "[redacted]"
# Clients that need no key send one such as "x" or "none", and those letters are no secret.
_SHORTEST_KEY = 6
_PRIVATE_KEY_END = re.compile(r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")


def redact(text: str, keys: Iterable[str] = ()) -> str:
    """Return `text` with each of `keys`, and whatever looks like a credential, replaced.

    Everything is found before anything is replaced, so that one match cannot break up another.
    """
    spans = [
        *findings.credential_spans(text),
        *item_checks.credential_spans(text),
        *_private_key_spans(text),
        *_key_spans(text, keys),
    ]
    parts, position = list[str](), 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(parts) + text[position:]


def _private_key_spans(text: str) -> Iterator[tuple[int, int]]:
    """Find each private key by its last line, since the text may start in the middle of one."""
    previous_end = 0
    for last_line in _PRIVATE_KEY_END.finditer(text):
        first_line = text.rfind("-----BEGIN ", previous_end, last_line.start())
        yield max(first_line, previous_end), last_line.end()
        previous_end = last_line.end()


def _key_spans(text: str, keys: Iterable[str]) -> Iterator[tuple[int, int]]:
    for key in keys:
        if len(key) >= _SHORTEST_KEY:
            yield from (match.span() for match in re.finditer(re.escape(key), text))
