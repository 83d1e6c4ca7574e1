"""Reading SKILL.md's front matter leniently, with every scalar kept as the text it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from skillsync.skill import limits, package
from skillsync.support import text

_HANDLER = YAMLHandler()
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"YAML is nested over the limit of {limits.YAML_DEPTH} levels; flatten it"
_SHORT_CHARACTERS = 2048
_UNKNOWN_ALIAS = "an unknown alias"
_COMMENT = re.compile(r"[ \t]+#[^ ]")
_CLOSING_LINE = re.compile(r"-+[^\S\r\n]*(?:\r\n?|\n){0,2}")
_HTML_COMMENTS = re.compile(r"(?><!--.*?-->\s*)++", re.DOTALL)
_NULLS = ("", "~", "null", "Null", "NULL")
# YAML forbids these, but one in a description should not cost the whole skill.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


class FrontMatterProblem(NamedTuple):
    line: int
    text: str
    fatal: bool = False
    allowed: bool = False
    """The spec allows it, though it is unlikely to be what the author meant."""
    kind: str = ""
    """Names a problem that some agents cannot get past."""


@dataclass
class FrontMatter:
    fields: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    problems: list[FrontMatterProblem] = field(default_factory=list)
    unquoted: dict[str, str] = field(default_factory=dict)
    """The top-level values that another reader might take for a number, a date or a null."""
    repeated: set[str] = field(default_factory=set)
    """The top-level keys that appear twice."""
    block: str = ""
    """The YAML as it was written."""


class _Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.problem = FrontMatterProblem(line, cause, fatal=True)


class _NotMapping(_Unreadable):
    pass


@lru_cache(maxsize=2)  # an update asks several things of a skill's old and new text in turn
def parse(data: bytes) -> FrontMatter:
    """Parse the front matter. What cannot be read becomes a fatal problem, not an exception.

    The result is shared: never change it.
    """
    problems: list[FrontMatterProblem] = []
    try:
        block, first_line = _split(data, problems)
        load = _load_short if len(block) < _SHORT_CHARACTERS else _load
        read = load(block, first_line)
    except _Unreadable as error:
        return FrontMatter(problems=[*problems, error.problem])
    problems += read.problems
    return FrontMatter(read.fields, read.lines, problems, read.unquoted, read.repeated, block)


def parse_strictly(block: str) -> dict[str, Any] | None:
    """Return the fields of a block of YAML, or None if it needs mending."""
    try:
        return _YamlBuilder(block, 1).build().fields
    except (yaml.YAMLError, _Unreadable):
        return None


class Bounds(NamedTuple):
    """Where the front matter is in a text, as offsets."""

    start: int
    """The first character of the YAML."""
    end: int
    """The start of the closing `---` line."""
    body: int
    """The first character after that line, and after one blank line that follows it."""


def locate(content: str) -> Bounds | None:
    """Find the front matter, or return None if the text does not open and close one."""
    skipped = len(content) - len(content.lstrip("\ufeff").lstrip())
    # Replacing one character by one keeps the offsets, whatever the line ends are.
    delimiters = _HANDLER.FM_BOUNDARY.finditer(content[skipped:].replace("\r", "\n"))
    opening, closing = next(delimiters, None), next(delimiters, None)
    if opening is None or opening.start() > 0 or closing is None:
        return None
    last_line = _CLOSING_LINE.match(content, skipped + closing.start())
    assert last_line is not None
    return Bounds(skipped + opening.end(), *last_line.span())


def body(data: bytes) -> str:
    """Return the text after the front matter, without the blank line that follows it."""
    content = text.decode_leniently(data)
    bounds = locate(content)
    return content[bounds.body :] if bounds else content


def _decode(data: bytes, problems: list[FrontMatterProblem]) -> str:
    if data.startswith(package.LFS_POINTER):
        raise _Unreadable(1, "it is a Git LFS pointer; commit the file itself, outside LFS")
    if text.marked_encoding(data):
        cause = "the file starts with a byte-order mark; save it as plain UTF-8"
        problems.append(FrontMatterProblem(1, cause, kind="mark"))
    try:
        return text.unix_lines(text.decode(data))
    except text.NotUnicode as error:
        cause = "this line is not UTF-8; save the file as UTF-8"
        # A stray byte in the body changes nothing that we read. In the front matter, any
        # reading of it would be a guess.
        before = text.unix_lines(error.before)
        if locate(before) is None or b"\0" in data:
            raise _Unreadable(error.line, cause) from None
        problems.append(FrontMatterProblem(error.line, cause, kind="encoding"))
        return before
    except ValueError as error:
        raise _Unreadable(1, str(error)) from None


def _split(data: bytes, problems: list[FrontMatterProblem]) -> tuple[str, int]:
    content = _decode(data, problems)
    stripped = content.lstrip()
    if (comments := _HTML_COMMENTS.match(stripped)) and _HANDLER.detect(stripped[comments.end() :]):
        raise _Unreadable(
            1,
            "an HTML comment comes before the front matter, so agents do not find it; move the "
            "comment below the closing `---`",
        )
    if not _HANDLER.detect(stripped):
        raise _Unreadable(1, "no front matter; put `name:` and `description:` between `---` lines")
    if stripped != content:
        advice = "`---` is not at the very start; remove the blanks"
        problems.append(FrontMatterProblem(1, advice, kind="start"))
    bounds = locate(content)
    if bounds is None:
        raise _Unreadable(1, "the front matter never ends; close it with a `---` line")
    block = content[bounds.start : bounds.end]
    if len(block.encode()) > limits.YAML_BYTES:
        raise _Unreadable(
            1, f"front matter is over the limit of {limits.YAML_BYTES >> 10} KiB; shorten it"
        )
    first_line = content.count("\n", 0, bounds.start) + 1
    if found := _CONTROLS.search(block):
        line = first_line + block.count("\n", 0, found.start())
        cause = "a control character is invalid YAML; remove it"
        problems.append(FrontMatterProblem(line, cause, kind="control"))
    return _CONTROLS.sub("\ufffd", block), first_line


@lru_cache(maxsize=64)
def _load(block: str, first_line: int) -> FrontMatter:
    """Parse the YAML. The result is shared, as most revisions have the same: never change it."""
    try:
        read = _YamlBuilder(block, first_line).build()
    except (yaml.YAMLError, _NotMapping) as error:
        if "nesting" in str(getattr(error, "problem", "")):  # libyaml looks ahead of our count
            raise _Unreadable(_invalid(error, first_line).problem.line, _TOO_DEEP) from None
        read = _load_mended(block, first_line, error)
    else:
        # Both are valid YAML that says something else than was meant.
        unquoted = isinstance(read.fields.get("description"), dict | list)
        if unquoted or any(key[:1].isspace() for key in read.fields):
            read = _load_mended(block, first_line, None)
    return read


# A first install reads each skill twice, for the index and for the agents. Long ones would cost
# too much memory to keep so many.
_load_short = lru_cache(maxsize=2048)(_load)


def _load_mended(block: str, first_line: int, error: Exception | None) -> FrontMatter:
    from skillsync.skill.metadata import loose_yaml

    mended, fixes = loose_yaml.mend(block, _is_entry)
    try:
        read = _YamlBuilder(mended, first_line).build()
    except yaml.YAMLError as remaining:
        raise _invalid(remaining, first_line) from None
    if error and not fixes:
        fixes = [(_invalid(error, 0).problem.line, "check the quotes and indentation")]
    mends = [
        FrontMatterProblem(first_line + n, f"invalid YAML; {fix}", kind="yaml") for n, fix in fixes
    ]
    read.problems[:0] = mends
    return read


def _invalid(error: Exception, first_line: int) -> _Unreadable:
    cause = getattr(error, "problem", None) or "an unreadable character"
    # The scanner notices an unfinished key or quotation only some lines after it began.
    began = isinstance(error, yaml.scanner.ScannerError) and error.context_mark
    mark = began or getattr(error, "problem_mark", None)
    return _Unreadable(
        first_line + (mark.line if mark else 0),
        f"invalid YAML ({cause}); check the quotes and indentation",
    )


def _is_entry(entry: str) -> bool:
    try:
        fields = _YamlBuilder(entry, 1).build().fields
    except yaml.YAMLError as error:
        return getattr(error, "problem", None) == _UNKNOWN_ALIAS and len(entry.split()) == 2
    except _Unreadable:
        return True  # quoting it would only hide a limit
    return isinstance(fields.get("description", ""), str) or entry.startswith(" ")


class _YamlBuilder:
    """Builds from parser events, so that limits bite before any nesting or alias is expanded."""

    def __init__(self, block: str, first_line: int) -> None:
        self._events: Iterator[Any] = yaml.parse(block, Loader=LOADER)
        self._block = block
        self._first_line = first_line
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._result = FrontMatter()

    def build(self) -> FrontMatter:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if not isinstance(value, dict):
                    raise _NotMapping(
                        self._line(event), "front matter must be `key: value` lines; add the keys"
                    )
                self._result.fields = value
        return self._result

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > limits.YAML_DEPTH:
            raise _Unreadable(self._line(event), _TOO_DEEP)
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
            key = self._value(event, depth + 1)
            value = self._value(start := next(self._events), depth + 1)
            if depth == 0 and key == "description":
                self._check_whole(start)
            if not isinstance(key, str):
                continue  # `{{ x }}` parses as a mapping whose key is a mapping
            if key == "<<" and isinstance(value, dict):
                mapping = value | mapping
                continue
            if key in mapping:
                cause = f"`{key}` appears twice and the last one counts; remove one"
                problem = FrontMatterProblem(self._line(event), cause, kind="repeat")
                self._result.problems.append(problem)
                if depth == 0:
                    self._result.repeated.add(key)
            mapping[key] = value
            if depth == 0:
                self._result.lines[key] = self._line(event)
                if isinstance(start, yaml.ScalarEvent) and not (start.style or start.tag):
                    self._result.unquoted[key] = start.value
        return mapping

    def _check_whole(self, event: Any) -> None:
        """Warn if YAML drops text, as it does `#12` in `Fixes #12`, or a first `!urgent`."""
        if not isinstance(event, yaml.ScalarEvent) or event.style or event.end_mark is None:
            return
        if event.tag and not event.tag.startswith("tag:"):
            kind, lost = "tag", f"starts with {event.tag}, which YAML drops"
        elif _COMMENT.match(self._block, event.end_mark.index):
            kind, lost = "", "is cut short at `#`, which starts a YAML comment"
        else:
            return
        cause = f"`description` {lost}; put its value in quotes"
        problem = FrontMatterProblem(self._line(event), cause, allowed=True, kind=kind)
        self._result.problems.append(problem)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any) -> Any:
        self._aliases += 1
        if self._aliases > limits.YAML_ALIASES:
            cause = f"YAML is over the limit of {limits.YAML_ALIASES} aliases; write values out"
            raise _Unreadable(self._line(event), cause)
        if event.anchor not in self._anchors:
            raise yaml.MarkedYAMLError(problem=_UNKNOWN_ALIAS, problem_mark=event.start_mark)
        return self._anchors[event.anchor]

    def _line(self, event: Any) -> int:
        return int(self._first_line + event.start_mark.line)
