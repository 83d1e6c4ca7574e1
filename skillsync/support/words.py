"""Small pieces of English for messages."""

from collections.abc import Iterable, Sized


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(rate: float) -> str:
    """Format a rate, which is never rounded to 0% or 100%."""
    whole = round(rate * 100)
    return f"{min(max(whole, 1), 99) if 0 < rate < 1 else whole}%"


def some(items: Iterable[str], most: int = 8) -> str:
    """List the first items. Where there may be none, a sentence needs `inventory` instead."""
    listed = list(items)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def agree(items: Sized, one: str, many: str) -> str:
    """Return the words that agree with a list: `one` for a single item, and otherwise `many`."""
    return one if len(items) == 1 else many


def inventory(start: str, items: Iterable[str], noun: str, most: int = 8) -> str:
    """Return a whole sentence that begins as "It has" does, for no items, one or several."""
    listed = list(items)
    if not listed:
        return f"{start} no {noun}s."
    return f"{start} {agree(listed, f'only the {noun}', f'the {noun}s')} {some(listed, most)}."


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a suggestion to put before another sentence, or "" if no choice is close."""
    import difflib

    return suggest(difflib.get_close_matches(word, list(choices), n=3, cutoff=0.7))


def suggest(guesses: Iterable[str]) -> str:
    """Return a question to put before another sentence, or "" if there is no guess."""
    listed = " or ".join(guesses)
    return f"Did you mean {listed}? " if listed else ""
