"""Text that a command is handed in a file, or on standard input."""

import sys
from contextlib import nullcontext

from skillsync.support import text as texts
from skillsync.support.errors import Error


def text(path: str, most: int) -> str:
    """Read at most `most` bytes of text from a file, or for `-` from standard input."""
    shown = "standard input" if path == "-" else path
    if not path or (path == "-" and sys.stdin is None):
        raise Error(f"{shown or 'a file without a name'} cannot be read", "Give a file's path.")
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise Error(f"{shown} is over the limit of {most / (1 << 20):g} MiB", "Shorten it.")
    try:
        return texts.unix_lines(texts.decode(data))
    except ValueError as error:
        raise Error(f"{shown} cannot be read: {error}", "Mend that and try again.") from None
