"""Editing JSON in place, so that comments and every byte of the other settings stay."""

import json
import re
from typing import Any, NamedTuple, NoReturn

Keys = tuple[str | int, ...]

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|[{{\[]\s*,|(,)(?=\s*[}}\]])", re.DOTALL)
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s:,]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


class Document:
    """Raises ValueError for text that the agent would not read."""

    def __init__(self, text: str, *, comments: bool = False, last_commas: bool = False) -> None:
        self._syntax = {"comments": comments, "last_commas": last_commas}
        # Blanking keeps offsets, so the standard parser finds places in the original.
        code = _blanked(_COMMENT, text) if comments else text
        if not code.strip():
            added = "\n{}\n" if text and not text.endswith("\n") else "{}\n"
            text, code = text + added, code + added
        self.text, self._code = text, code
        self._plain = _blanked(_LAST_COMMA, code) if last_commas else code
        self.data: Any = json.loads(self._plain, parse_constant=_refuse)
        self.comments = [one for one in _COMMENT.findall(text) if one] if comments else []

    def adding(self, keys: Keys, value: object) -> "Document":
        """Return a copy with `value` at `keys`, whose last is new. A number appends to a list."""
        _, members, closing = self._container(keys[:-1])
        text = self.text
        newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', self._code, re.MULTILINE)
        unit = indented[1] if indented else "  "
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        lines = (label + json.dumps(value, indent=unit, ensure_ascii=False)).split("\n")
        new = "".join(newline + unit * len(keys) + line for line in lines)
        at = len(text[:closing].rstrip())
        if not members:
            gap = text[at:closing] if "\n" in text[at:closing] else newline + unit * len(keys[1:])
            return self._from(text[:at] + new + gap + text[closing:])
        last = members[-1].end
        if "," in self._code[last:closing]:
            return self._from(f"{text[:at]}{new},{text[at:]}")
        return self._from(f"{text[:last]},{text[last:at]}{new}{text[at:]}")

    def removing(self, keys: Keys) -> "Document":
        opening, members, closing = self._container(keys[:-1])
        member, text = _only(members, keys[-1]), self.text
        start, end = len(text[: member.start].rstrip()), member.end
        comma = _skip(_SPACE, self._code, end)
        if self._code[comma] == ",":
            after = text[end:comma] + text[comma + 1 :]
            before = text[:start]
        else:
            comma = self._code.rfind(",", opening, start)
            before = text[:start] if comma < 0 else text[:comma] + text[comma + 1 : start]
            after = text[end:]
        follows_comment = text[start - 1] != self._code[start - 1]
        if follows_comment and not after.startswith(("\r", "\n")):
            before += text[start : member.start]
        if len(members) == 1 and start == opening + 1 and after.lstrip() == text[closing:]:
            after = after.lstrip()
        return self._from(before + after)

    def _from(self, text: str) -> "Document":
        return Document(text, **self._syntax)

    def _container(self, keys: Keys) -> tuple[int, list[_Member], int]:
        opening = _skip(_SPACE, self._plain, 0)
        for key in keys:
            opening = _only(self._members(opening)[0], key).value
        return opening, *self._members(opening)

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        plain, read = self._plain, json.JSONDecoder().raw_decode
        members: list[_Member] = []
        at = _skip(_SPACE, plain, opening + 1)
        while plain[at] not in "}]":
            key, value = len(members), at
            if plain[opening] == "{":
                key, end = read(plain, at)
                value = _skip(_SEPARATOR, plain, end)
            members.append(_Member(key, at, value, read(plain, value)[1]))
            at = _skip(_SEPARATOR, plain, members[-1].end)
        return members, at


def _only(members: list[_Member], key: str | int) -> _Member:
    found = [member for member in members if member.key == key]
    if len(found) > 1:
        raise ValueError(f"`{key}` is there twice")
    return found[0]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda one: re.sub(r"[^\r\n]", " ", one[0]) if one[1] else one[0], text)


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")
