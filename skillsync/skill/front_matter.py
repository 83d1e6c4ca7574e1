"""Reading SKILL.md's front matter leniently, with every scalar kept as the text it was."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from skillsync.skill import limits
from skillsync.support import text

HAS_BOM = "a byte-order mark makes some agents miss the skill; save as plain UTF-8"

_HANDLER = YAMLHandler()
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ENTRY = re.compile(r"( *[\w-]+): +(\S.*?) *")
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML forbids these, but one in a description should not cost the whole skill.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_BLANKS = str.maketrans("\u00a0\u202f\u2009", "   ")


class Problem(NamedTuple):
    line: int
    text: str
    fatal: bool = False


@dataclass
class FrontMatter:
    fields: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


class _Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.problem = Problem(line, cause, fatal=True)


def parse(data: bytes) -> FrontMatter:
    """Never raises: what cannot be read becomes a fatal problem."""
    result = FrontMatter()
    try:
        block, first_line = _split(data, result.problems)
        _load(block, first_line, result)
    except _Unreadable as error:
        return FrontMatter(problems=[*result.problems, error.problem])
    return result


def _split(data: bytes, problems: list[Problem]) -> tuple[str, int]:
    try:
        content = text.unix_lines(text.decode(data))
    except ValueError as error:
        raise _Unreadable(1, str(error)) from None
    if text.marked_encoding(data):
        problems.append(Problem(1, HAS_BOM))
    stripped = content.lstrip()
    if not _HANDLER.detect(stripped):
        raise _Unreadable(1, "no front matter; put `name:` and `description:` between `---` lines")
    if stripped != content:
        problems.append(Problem(1, "some agents need `---` at the very start; remove the blanks"))
    try:
        block, _ = _HANDLER.split(stripped)
    except ValueError:
        raise _Unreadable(1, "the front matter never ends; close it with a `---` line") from None
    if len(block.encode()) > limits.YAML_BYTES:
        raise _Unreadable(
            1, f"front matter is over the limit of {limits.YAML_BYTES >> 10} KiB; shorten it"
        )
    first_line = content.count("\n", 0, content.index(block, len(content) - len(stripped) + 3)) + 1
    if found := _CONTROLS.search(block):
        line = first_line + block.count("\n", 0, found.start())
        problems.append(Problem(line, "a control character is invalid YAML; remove it"))
    return _CONTROLS.sub("\ufffd", block), first_line


def _load(block: str, first_line: int, result: FrontMatter) -> None:
    try:
        read = _Builder(block, first_line).build()
    except yaml.YAMLError as error:
        mended, problems = _mend(block, first_line)
        try:
            read = _Builder(mended, first_line).build()
        except yaml.YAMLError:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or "an unreadable character"
            raise _Unreadable(
                first_line + (mark.line if mark else 0),
                f"invalid YAML ({cause}); check the quotes and indentation",
            ) from None
        result.problems += problems
    result.fields, result.lines = read.fields, read.lines
    result.problems += read.problems


def _mend(block: str, first_line: int) -> tuple[str, list[Problem]]:
    """Read what people write and some agents accept, such as `description: Use when: x`."""
    lines, problems = block.split("\n"), []
    block_indent: int | None = None
    for number, line in enumerate(lines):
        if block_indent is not None and (not line.strip() or _indent(line) > block_indent):
            continue
        spaced = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line).translate(_BLANKS)
        if spaced != line and (line[0].isspace() or not _is_yaml(line + "\nx: y")):
            problems.append(Problem(first_line + number, "invalid YAML; use plain spaces"))
            lines[number] = line = spaced
        entry = _ENTRY.fullmatch(line)
        block_indent = _indent(line) if entry and re.fullmatch(r"[|>][-+\d]*", entry[2]) else None
        if entry is None or block_indent is not None:
            continue
        end = number + 1
        while end < len(lines) and _indent(lines[end]) > _indent(line):
            end += 1
        if not entry[2].startswith("&") and not _is_yaml("\n".join(lines[number:end])):
            value = " ".join([entry[2], *(more.strip() for more in lines[number + 1 : end])])
            quoted = f"{entry[1]}: {json.dumps(value, ensure_ascii=False)}"
            lines[number:end] = [quoted] + [""] * (end - number - 1)
            cause = f"invalid YAML; put the value of `{entry[1].strip()}` in quotes"
            problems.append(Problem(first_line + number, cause))
    return "\n".join(lines), problems


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_yaml(block: str) -> bool:
    try:
        _Builder(block, 1).build()
    except (yaml.YAMLError, _Unreadable):
        return False
    return True


class _Builder:
    """Builds from parser events, so that limits bite before any nesting or alias is expanded."""

    def __init__(self, block: str, first_line: int) -> None:
        self._events: Iterator[Any] = yaml.parse(block, Loader=_LOADER)
        self._first_line = first_line
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._result = FrontMatter()

    def build(self) -> FrontMatter:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if not isinstance(value, dict):
                    raise _Unreadable(
                        self._line(event), "front matter must be `key: value` lines; add the keys"
                    )
                self._result.fields = value
        return self._result

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > limits.YAML_DEPTH:
            cause = f"YAML is nested over the limit of {limits.YAML_DEPTH} levels; flatten it"
            raise _Unreadable(self._line(event), cause)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = "" if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._members():
            key, value = self._value(event, depth + 1), self._value(next(self._events), depth + 1)
            if not isinstance(key, str):
                continue  # `{{ x }}` parses as a mapping whose key is a mapping
            if key == "<<" and isinstance(value, dict):
                mapping = value | mapping
                continue
            if key in mapping:
                cause = f"`{key}` appears twice and the last one counts; remove one"
                self._result.problems.append(Problem(self._line(event), cause))
            mapping[key] = value
            if depth == 0:
                self._result.lines[key] = self._line(event)
        return mapping

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any) -> Any:
        self._aliases += 1
        if self._aliases > limits.YAML_ALIASES:
            cause = f"YAML is over the limit of {limits.YAML_ALIASES} aliases; write values out"
            raise _Unreadable(self._line(event), cause)
        if event.anchor not in self._anchors:
            raise yaml.MarkedYAMLError(problem="an unknown alias", problem_mark=event.start_mark)
        return self._anchors[event.anchor]

    def _line(self, event: Any) -> int:
        return int(self._first_line + event.start_mark.line)
