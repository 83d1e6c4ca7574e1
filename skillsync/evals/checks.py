"""One check of a case: reading it as authors write it, and deciding it if code can."""

from typing import Any, Literal, NamedTuple

import regex

from skillsync.evals.project import Texts
from skillsync.support import words

_MATCH_SECONDS = 2
_PROSE_KEYS = ("text", "description", "criterion", "rubric", "assertion", "check")
_OPERAND_KEYS = ("pattern", "patterns", "value", "values", "terms", "phrase")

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

    @property
    def is_prose(self) -> bool:
        return self.wanted is None

    def passes(self, answer: str, files: Texts) -> bool:
        """Decide a check that is not prose, for a run's answer and the files that it left."""
        if not self.patterns:
            exists = any(f"{path}/".startswith(f"{self.path}/") for path in files)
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
    prose = next((one for one in map(fields.get, _PROSE_KEYS) if _is_text(one)), None)
    operand = next((fields[key] for key in _OPERAND_KEYS if key in fields), None)
    name = str(fields.get("type", "")).lower().replace("-", "_")
    if operand is None and not (name.startswith("file_") and "path" in fields):
        if prose is None:
            raise Unreadable("has no `text` for a judge, and no `pattern` or `value` to look for")
        return Check(prose.strip())
    if name not in _TYPES:
        guess = words.did_you_mean(name, _TYPES).strip()
        cause = f"has the unknown type {name!r}" if name else "has no `type`"
        raise Unreadable(f"{cause} ({guess})" if guess else cause)
    path = fields.get("path")
    if not _is_text(path) and (path is not None or name.startswith("file_")):
        raise Unreadable("needs a file's `path`")
    operands = [] if name.endswith("_exists") else _operands(operand)
    is_pattern = _TYPES[name].is_pattern or (name.startswith("file_") and "pattern" in fields)
    ignores_case = fields.get("ignore_case") is True or fields.get("case_sensitive") is False
    patterns = tuple(_compile(one, is_pattern, ignores_case) for one in operands)
    text = prose or " ".join(filter(None, [name, path, ", ".join(operands)]))
    return Check(text, _TYPES[name].wanted, patterns, path and path.removeprefix("./").rstrip("/"))


def _operands(written: Any) -> list[str]:
    operands = written if isinstance(written, list) else [written]
    if not (operands and all(isinstance(one, str) and one for one in operands)):
        raise Unreadable("needs text in quotes to look for")
    return operands


def _compile(operand: str, is_pattern: bool, ignores_case: bool) -> "regex.Pattern[str]":
    flags = regex.IGNORECASE if ignores_case else 0
    try:
        return regex.compile(operand if is_pattern else regex.escape(operand), flags)
    except (regex.error, RecursionError, OverflowError) as error:
        raise Unreadable(f"has a pattern that is no regular expression: {error}") from None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
