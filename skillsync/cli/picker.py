"""Letting a person pick from a list, which is shown a page at a time and can be searched."""

import re
import shutil
from collections.abc import Mapping, Sequence

import click

from skillsync.cli import output

_OTHER_LINES = 6
_HOW = "Type numbers (1 3 5-8), names or `all` to choose, other words to search, or `q` to quit."


def pick(title: str, choices: Mapping[str, str]) -> list[str]:
    """Show names with their descriptions, and return the names picked, which may be none."""
    names = list(choices)
    numbers = range(1, len(names) + 1)
    shown, start = list(numbers), 0
    output.aside(title)
    while True:
        page = shown[start : start + max(shutil.get_terminal_size().lines - _OTHER_LINES, 5)]
        rows = [(number, names[number - 1], choices[names[number - 1]]) for number in page]
        output.table(("#", "NAME", "DESCRIPTION"), rows, err=True)
        end = start + len(page)
        if len(page) < len(names):
            enter = "the next ones" if end < len(shown) else "the whole list again"
            output.aside(f"Showing {end:,} of {len(shown):,}. Press Enter for {enter}.")
        output.aside(_HOW)
        while answer := click.prompt("Which", "", show_default=False, err=True).strip():
            if answer == "q":
                return []
            if answer == "all":
                return [names[number - 1] for number in shown]
            if picked := _named(answer, names):
                return picked
            if re.fullmatch(r"[\d\s,-]+", answer):
                output.aside(f"The numbers go from 1 to {len(names)}.")
            elif found := [n for n in numbers if _fits(answer, names[n - 1], choices)]:
                shown, start = found, 0
                break
            else:
                output.aside(f"Nothing matches {answer!r}.")
        else:
            shown, start = (shown, end) if end < len(shown) else (list(numbers), 0)


def _named(answer: str, names: Sequence[str]) -> list[str]:
    """Return the names that an answer lists, or none if any part of it is something else."""
    picked: list[str] = []
    for part in answer.replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if 1 <= first <= last <= len(names):
            picked += names[first - 1 : last]
        elif part in names:
            picked.append(part)
        else:
            return []
    return list(dict.fromkeys(picked))


def _fits(search: str, name: str, choices: Mapping[str, str]) -> bool:
    text = f"{name} {choices[name]}".casefold()
    return all(word in text for word in search.casefold().removeprefix("/").split())
