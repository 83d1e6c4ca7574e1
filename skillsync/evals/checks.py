"""One check of a case: reading it as authors write it, and deciding it if code can."""

import posixpath
from typing import Any, Literal, NamedTuple

import regex

from skillsync.evals import project
from skillsync.evals.project import Texts
from skillsync.support import words

_MATCH_SECONDS = 2
_PROSE_KEYS = ("text", "description", "criterion", "rubric", "assertion", "check")
_OPERAND_KEYS = ("pattern", "patterns", "value", "values", "terms", "phrase")
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "g": 0, "u": 0}

Wanted = Literal["all", "any", "none"]


class _Type(NamedTuple):
    wanted: Wanted
    """How many of the operands must be found."""
    is_pattern: bool = False


_TYPES = {
    **dict.fromkeys(("contains_pattern", "regex", "matches", "content"), _Type("all", True)),
    **dict.fromkeys(("not_contains_pattern", "not_regex", "not_matches"), _Type("none", True)),
    **dict.fromkeys(("contains", "contains_all", "must_contain", "file_contains"), _Type("all")),
    **dict.fromkeys(("not_contains", "must_not_contain", "file_not_contains"), _Type("none")),
    "contains_phrase": _Type("all"),
    "contains_any": _Type("any"),
    "file_exists": _Type("all"),
    "file_not_exists": _Type("none"),
}


class Unreadable(ValueError):
    """A case, or a part of one, cannot be read. The text goes after the case's position."""


class Undecided(Exception):
    """A check could not be applied to a run. The text says why."""


class Check(NamedTuple):
    text: str
    wanted: Wanted | None = None
    """None for prose, which only a judge can decide."""
    patterns: tuple["regex.Pattern[str]", ...] = ()
    path: str | None = None
    """The file to search in place of the answer or, with no patterns, to look for."""
    is_negated: bool = False

    @property
    def is_prose(self) -> bool:
        return self.wanted is None

    def passes(self, answer: str, files: Texts) -> bool:
        """Decide a check that is not prose, for a run's answer and the files that it left."""
        return self._holds(answer, files) != self.is_negated

    def _holds(self, answer: str, files: Texts) -> bool:
        if self.path and not project.is_listed(self.path, files):
            raise Undecided(f"the folder of {self.path} is too large, or is not looked into")
        if not self.patterns:
            exists = self.path in files or f"{self.path}/" in files
            return exists == (self.wanted != "none")
        if self.path and self.path not in files:
            return False
        content = files[self.path] if self.path else answer
        if content is None:
            raise Undecided(f"{self.path} is not text, or is too large to search")
        try:
            found = [bool(one.search(content, timeout=_MATCH_SECONDS)) for one in self.patterns]
        except TimeoutError:
            raise Undecided(f"its pattern took over {_MATCH_SECONDS} seconds") from None
        return {"all": all(found), "any": any(found), "none": not any(found)}[self.wanted or "all"]


def read(written: Any) -> Check:
    """Read a sentence or an object. A `type` with nothing to search for only labels prose."""
    fields = {"text": written} if isinstance(written, str) else written
    if not isinstance(fields, dict):
        raise Unreadable("is neither text nor an object")
    if isinstance(fields.get("params"), dict):
        fields = fields["params"] | fields
    prose = next((one for one in map(fields.get, _PROSE_KEYS) if _is_text(one)), None)
    operand = next((fields[key] for key in _OPERAND_KEYS if key in fields), None)
    name = str(fields.get("type", "")).lower().replace("-", "_")
    if operand is None and not (name.startswith("file_") and "path" in fields):
        if prose is None:
            raise Unreadable("has no `text` for a judge, and no `pattern` or `value` to look for")
        # A `not_contains` that has only text would otherwise reach the judge as its opposite.
        return Check(f"{name}: {prose.strip()}" if name in _TYPES else prose.strip())
    if name not in _TYPES:
        guess = words.did_you_mean(name, _TYPES).strip()
        cause = f"has the unknown type {name!r}" if name else "has no `type`"
        raise Unreadable(f"{cause} ({guess})" if guess else cause)
    path = _path(fields.get("path")) if "path" in fields or name.startswith("file_") else None
    operands = [] if name.endswith("_exists") else _operands(operand)
    is_pattern = _TYPES[name].is_pattern or (name.startswith("file_") and "pattern" in fields)
    patterns = tuple(_compile(one, is_pattern, _flags(fields)) for one in operands)
    is_negated = any(fields.get(key) is True for key in ("negated", "negate"))
    text = prose or " ".join(filter(None, ["not" if is_negated else "", name, path, *operands]))
    return Check(text, _TYPES[name].wanted, patterns, path, is_negated)


def _path(written: Any) -> str:
    path = posixpath.normpath(written) if _is_text(written) else "."
    if path.partition("/")[0] in ("", ".", "..", "~") or "*" in path:
        raise Unreadable("needs a file's `path`, inside the project and with no `*`")
    return path


def _flags(fields: dict[str, Any]) -> int:
    letters = set(str(fields.get("flags") or ""))
    if not letters <= _FLAGS.keys():
        raise Unreadable(f"has `flags` other than {', '.join(_FLAGS)}")
    ignores_case = fields.get("ignore_case") or fields.get("case_insensitive")
    if ignores_case or fields.get("case_sensitive") is False:
        letters.add("i")
    return sum(_FLAGS[letter] for letter in letters)


def _operands(written: Any) -> list[str]:
    operands = written if isinstance(written, list) else [written]
    if not (operands and all(isinstance(one, str) and one for one in operands)):
        raise Unreadable("needs text in quotes to look for")
    return operands


def _compile(operand: str, is_pattern: bool, flags: int) -> "regex.Pattern[str]":
    try:
        return regex.compile(operand if is_pattern else regex.escape(operand), flags)
    except (regex.error, ValueError, KeyError, RecursionError, OverflowError, MemoryError) as error:
        raise Unreadable(f"has a pattern that is no regular expression: {error}") from None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
