"""Reading skillsync's own TOML and JSON files. A damaged one is an error, never empty."""

import json
import os
import re
import stat
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

import tomli

from skillsync.support import events, files, text, words
from skillsync.support.errors import DamagedFile, Error

T = TypeVar("T")

FORMAT = 1
MAX_BYTES = 64 << 20
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class TooNew(Error):
    """A later skillsync wrote this file."""


class Table:
    """A table from a file, whose getters check types and say where a value is wrong."""

    def __init__(self, data: dict[str, Any], path: str | Path, hint: str, at: str = "") -> None:
        self.data = data
        self._path = path
        self._hint = hint
        self._at = at

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self.data.get(key)
        if value is not None and type(value) is not kind:
            raise self.wrong(key, f"must be {_KINDS[kind]}")
        return value

    def need(self, key: str, kind: type[T]) -> T:
        value = self.data.get(key)
        if type(value) is not kind:
            raise self.wrong(key, "is missing" if value is None else f"must be {_KINDS[kind]}")
        return value

    def strings(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list) or []
        for value in values:
            if not isinstance(value, str):
                raise self.wrong(key, "must be a list of text in quotes")
        return tuple(values)

    def table(self, key: str) -> "Table":
        return Table(self.get(key, dict) or {}, self._path, self._hint, f"{self._at}{key}.")

    def tables(self, key: str) -> list["Table"]:
        values = self.get(key, list) or []
        if not all(isinstance(value, dict) for value in values):
            raise self.wrong(key, f"must be written as [[{key}]] tables")
        return [Table(value, self._path, self._hint, f"{self._at}{key}.") for value in values]

    def wrong(self, key: str, why: str) -> Error:
        return _damaged(self._path, f": `{self._at}{key}` {why}", self._hint)

    def refuse_typos(self, known: Collection[str], but: Collection[str] = ()) -> None:
        for key in self.data.keys() - {*known, *but}:
            if guess := words.did_you_mean(key.lower(), known):
                raise self.wrong(key, f"is not a key ({guess.strip()})")

    def warn_of_typos(self, known: Iterable[str]) -> None:
        """Warn of keys that are close to a known one. Other unknown keys are for later releases."""
        for key in self.data.keys() - set(known):
            if guess := words.did_you_mean(key.lower(), known):
                events.warn(f"{self._path}: `{self._at}{key}` is ignored. {guess.strip()}")


def read_text(path: str | Path, hint: str) -> str | None:
    """Return the file's text, or None when there is no such file."""
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            raise _damaged(path, " is not a regular file", hint)
        if found.st_size > MAX_BYTES:
            raise _damaged(path, f" is over the limit of {MAX_BYTES >> 20} MiB", hint)
        with open(path, "rb", buffering=0) as file:
            return text.decode(file.read())
    except OSError as error:
        if os.path.islink(path) and not os.path.exists(path):
            raise _damaged(path, " is a link to a file that is not there", hint) from None
        if isinstance(error, FileNotFoundError) or not os.path.lexists(path):
            return None
        raise
    except ValueError as error:
        raise _damaged(path, f" cannot be read: {error}", hint) from None


def has_conflict(content: str) -> bool:
    """Whether Git has left the markers of a merge conflict in a text."""
    return "<<<<<<< " in content and bool(re.search("^<{7} ", content, re.MULTILINE))


def parse(
    content: str, path: str | Path, hint: str, *, numbered: bool, syntax: str, newest: int = FORMAT
) -> Table:
    """Parse a file's text. It must state its `format` if `numbered`; hand-written ones need not."""
    try:
        data = json.loads(content) if syntax == "json" else tomli.loads(text.unix_lines(content))
    except (ValueError, RecursionError) as error:
        cause = "it has unresolved merge conflict markers" if has_conflict(content) else error
        raise _damaged(path, f" is damaged: {cause}", hint) from None
    if not isinstance(data, dict):
        raise _damaged(path, " is damaged: it holds no table of keys", hint)
    table = Table(data, path, hint)
    number = table.need("format", int) if numbered else table.get("format", int)
    if number is not None and number > newest:
        raise TooNew(
            f"{path} is in format {number}, and this skillsync reads up to {newest}",
            "Please upgrade skillsync.",
        )
    return table


def read(
    path: str | Path, hint: str, *, numbered: bool = True, newest: int = FORMAT
) -> Table | None:
    content = read_text(path, hint)
    if content is None:
        return None
    syntax = "json" if os.fspath(path).endswith(".json") else "toml"
    return parse(content, path, hint, numbered=numbered, syntax=syntax, newest=newest)


def write_json(path: Path, data: dict[str, Any], *, durable: bool = True) -> None:
    content = json.dumps({"format": FORMAT, **data}, indent=2) + "\n"
    files.replace(path, content.encode(), durable=durable)


def write_cache(path: Path, data: dict[str, Any]) -> None:
    """Write JSON that nobody reads by eye, and that a crash may lose."""
    files.replace(path, json.dumps({"format": FORMAT, **data}).encode(), durable=False)


def _damaged(path: str | Path, what: str, hint: str) -> Error:
    """Return the error for a file on this machine, or for one that a label names in a registry."""
    return (DamagedFile if os.path.isabs(path) else Error)(f"{path}{what}", hint)
