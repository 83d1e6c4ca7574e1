"""Small pieces of English for messages."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[str], most: int = 8) -> str:
    listed = list(items)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a suggestion to put before another sentence, or "" if no choice is close."""
    import difflib

    return suggest(difflib.get_close_matches(word, list(choices), n=3, cutoff=0.7))


def suggest(guesses: Iterable[str]) -> str:
    """Return a question to put before another sentence, or "" if there is no guess."""
    listed = " or ".join(guesses)
    return f"Did you mean {listed}? " if listed else ""
