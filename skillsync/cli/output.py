"""Everything that reaches the terminal. Text from skills and registries is made harmless here."""

import errno
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.support.person import Person

if TYPE_CHECKING:
    from skillsync.registry.outcomes.tally import Tally

# Controls, the bidirectional overrides that reorder what is shown, and bytes that were not text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_OS_HINTS = {
    errno.ENOSPC: "Free some disk space and run the command again.",
    errno.EDQUOT: "Free some disk space and run the command again.",
    errno.EACCES: "Check who owns it and its permissions.",
    errno.EROFS: "Run the command where the file system can be written.",
}

_subject = ContextVar("subject", default="")


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return safe(text).replace("\n", "\\n")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Make each note, warning and error name its subject, such as one of several workspaces."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def with_subject(text: str) -> str:
    return f"[{subject}] {text}" if (subject := _subject.get()) else text


def is_terminal(stream: IO[str] | None) -> bool:
    """Return whether a stream is a terminal. It is None if the process began with it closed."""
    return stream is not None and stream.isatty()


def line(text: str = "", **style: Any) -> None:
    click.echo(click.style(safe(text), **style) if style else safe(text))


def aside(text: str, label: str = "", colour: str | None = None) -> None:
    """Print progress, a note or a warning to stderr, on one line."""
    from skillsync.git.source import redact

    prefix = click.style(f"{label}: ", fg=colour, bold=True) if label else ""
    click.echo(prefix + one_line(redact(with_subject(text))), err=True)


def warning(text: str) -> None:
    aside(text, "warning", "yellow")


def error(message: str, hint: str = "") -> None:
    aside(message, "error", "red")
    if hint:
        aside(hint, "hint", "cyan")


def explain(error: OSError) -> Error:
    """Return a failure of the system as one of ours, with a next step."""
    where = f"{error.filename}: " if error.filename else ""
    hint = _OS_HINTS.get(error.errno or 0, "Mend that and run the command again.")
    return Error(f"{where}{error.strerror or error}", hint)


def as_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def result(wants_json: bool, facts: object, sentence: str) -> None:
    """Print a command's result: `facts` with --json, and otherwise the sentence."""
    if wants_json:
        as_json(facts)
    else:
        line(sentence)


def fields(values: Mapping[str, str | list[str] | None]) -> None:
    """Print aligned `Label: value` lines: none for an empty value, and several for a list."""
    width = max(map(len, values)) + 2
    for label, value in values.items():
        for one in filter(None, value if isinstance(value, list) else [value]):
            line(f"{label + ':':<{width}}{' '.join(one.split())}")


def content(data: bytes) -> None:
    """Print exact bytes to a pipe or a file, and visible escapes to a terminal."""
    if is_terminal(sys.stdout):
        click.echo(safe(data.decode(errors="backslashreplace")), nl=False)
    else:
        click.echo(data, nl=False)


def patch(text: str) -> None:
    for row in text.removesuffix("\n").split("\n"):
        line(row, fg=_PATCH_COLOURS.get(row[:1]), bold=row.startswith("diff "))


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *, cut: bool = True, err: bool = False
) -> None:
    """Print aligned columns, leaving out empty ones. On a terminal, the last is cut to fit."""
    if not rows:
        return
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    shown = [n for n in range(len(header)) if any(row[n] for row in cells[1:])]
    cells = [[row[n] for n in shown] for row in cells]
    widths = [max(_width(row[n]) for row in cells) for n in range(len(shown) - 1)]
    room = None
    stream = sys.stderr if err else sys.stdout
    if cut and is_terminal(stream):
        columns = os.get_terminal_size(stream.fileno()).columns or 80
        room = max(columns - sum(widths) - 2 * len(widths), 24)
    lines = []
    for *first, last in cells:
        padded = [c + " " * (w - _width(c)) for c, w in zip(first, widths, strict=True)]
        lines.append("  ".join([*padded, _cut(last, room)]).rstrip())
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]), err=err)


def path(location: Path) -> str:
    """Return a path relative to the current folder, or else to the home, if it is in one."""
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if location.is_relative_to(base):
            return f"{prefix}{location.relative_to(base)}"
    return str(location)


def person(author: str | None) -> str:
    return Person.parse(author).name


def rate(tally: "Tally") -> str:
    """Return the success rate: never 100% with a failure, nor 0% with a success."""
    return "" if tally.rate is None else words.percent(tally.rate)


def usage_cells(tally: "Tally") -> tuple[int | None, str]:
    """Return the cells for uses and success, empty for a skill never used."""
    return tally.uses or None, rate(tally)


def _cell(value: object) -> str:
    return "" if value is None else safe(" ".join(str(value).split()))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, room: int | None) -> str:
    if room is None or _width(text) <= room:
        return text
    text = text[: room - 3]
    while _width(text) > room - 3:
        text = text[:-1]
    return f"{text}..."
