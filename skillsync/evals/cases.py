"""Reading a skill's `evals/evals.json` and `evals/trigger-evals.json`, as authors write them."""

import bisect
import json
import json.scanner
import re
from typing import Any, NamedTuple

from skillsync.evals import case_files, checks
from skillsync.evals.checks import Check, Unreadable
from skillsync.skill import names, paths
from skillsync.skill.package import Package
from skillsync.support import text
from skillsync.support.errors import Error

MOST_CASES = 1000
_MOST_BYTES = 4 << 20
_FILES = re.compile(rf"{paths.EVALS}/(evals|trigger[-_]evals?)\.json")
_LIST_KEYS = ("evals", "cases", "test_cases")
_PROMPT_KEYS = ("prompt", "question", "query", "input")
_EXPECTED_KEYS = ("expected_output", "ground_truth")
_CHECK_KEYS = ("assertions", "expectations", "expected_behavior", "checks")
_MEND = "Mend that and run the eval again."


class Case(NamedTuple):
    id: str
    prompt: str
    files: Package
    expected: str
    """What a good answer is like, for the judge."""
    checks: tuple[Check, ...]
    should_load: bool | None
    """None if the case does not say."""

    @property
    def prose(self) -> list[str]:
        """The checks that only a judge can decide."""
        return [check.text for check in self.checks if check.is_prose]

    def covers(self, other: "Case") -> bool:
        """Return whether this case tests all that another does."""
        is_same_task = (self.prompt, self.files) == (other.prompt, other.files)
        has_checks = all(check in self.checks for check in other.checks)
        return is_same_task and has_checks and other.should_load in (None, self.should_load)


class UnreadableCase(NamedTuple):
    id: str
    file: str
    position: int
    """Counted from 1, among the cases of its file."""
    line: int | None
    problem: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        own_id = "" if self.id == str(self.position) else f" (id {self.id})"
        return f"{place}: case {self.position}{own_id} {self.problem}"


class Suite(NamedTuple):
    cases: list[Case]
    unreadable: list[UnreadableCase]

    @property
    def answered(self) -> list[Case]:
        """The cases whose answers are checked."""
        return [case for case in self.cases if case.checks]

    @property
    def triggers(self) -> list[Case]:
        """The cases that say whether the skill should load."""
        return [case for case in self.cases if case.should_load is not None]


def read(name: str, skill: Package) -> Suite:
    """Read a skill's cases. Raises for a whole file that cannot be read, but not for one case."""
    suite = Suite([], [])
    answers = sorted(filter(_FILES.fullmatch, skill))
    for file in answers:
        for position, entry in enumerate(_entries(file, skill[file].data), 1):
            id = _id(entry, position)
            try:
                suite.cases.append(_case(id, entry, name, skill, answers))
            except Unreadable as error:
                line = entry.line if isinstance(entry, _Object) else None
                suite.unreadable.append(UnreadableCase(id, file, position, line, str(error)))
    return suite


class _Object(dict[str, Any]):
    line: int


def _parse(content: str) -> Any:
    """Parse JSON, noting the line on which each object starts. Only the Python scanner can."""
    line_ends = [found.start() for found in re.finditer("\n", content)]
    decoder: Any = json.JSONDecoder(strict=False)
    parse_object = decoder.parse_object

    def with_line(place: tuple[str, int], *rest: Any) -> tuple[_Object, int]:
        fields, end = parse_object(place, *rest)
        found = _Object(fields)
        found.line = bisect.bisect_left(line_ends, place[1]) + 1
        return found, end

    decoder.parse_object = with_line
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(content)


def _entries(file: str, data: bytes) -> list[Any]:
    if len(data) > _MOST_BYTES:
        raise Error(f"{file} is over the limit of {_MOST_BYTES >> 20} MiB", "Move inputs to files.")
    try:
        parsed = _parse(text.unix_lines(text.decode(data)))
    except json.JSONDecodeError as error:
        place = f"{file}:{error.lineno}:{error.colno}"
        raise Error(f"{place}: this is not JSON: {error.msg}", _MEND) from None
    except (ValueError, RecursionError) as error:
        raise Error(f"{file} cannot be read: {error}", _MEND) from None
    if isinstance(parsed, dict):
        parsed = next((parsed[key] for key in _LIST_KEYS if key in parsed), None)
    if not isinstance(parsed, list):
        raise Error(f"{file} holds no list of cases", 'Write it as {"evals": [...]}, or as a list.')
    if len(parsed) > MOST_CASES:
        raise Error(f"{file} is over the limit of {MOST_CASES:,} cases", "Keep the most telling.")
    return parsed


def _id(entry: Any, position: int) -> str:
    written = entry.get("id", entry.get("name")) if isinstance(entry, dict) else None
    return str(written if isinstance(written, str | int | float) else position)


def _case(id: str, entry: Any, name: str, skill: Package, answers: list[str]) -> Case:
    if not isinstance(entry, dict):
        raise Unreadable("is not an object")
    prompt = next((entry[key] for key in _PROMPT_KEYS if key in entry), None)
    if not (isinstance(prompt, str) and prompt.strip()):
        raise Unreadable("has no text as its `prompt`")
    prompt = prompt.encode(errors="replace").decode()  # JSON can spell half a character
    prompt, files = case_files.gather(entry.get("files") or [], prompt, skill, answers)
    expected = next((entry[key] for key in _EXPECTED_KEYS if entry.get(key)), "")
    expected = expected if isinstance(expected, str) else json.dumps(expected, ensure_ascii=False)
    listed, should_load = _checks(entry), _should_load(entry, name)
    if expected and not listed:
        listed = [Check(f"The answer agrees with this: {expected}")]
    if not listed and should_load is None:
        raise Unreadable("has no `assertions`, `expected_output` or `should_trigger`")
    return Case(id, prompt, files, expected, tuple(listed), should_load)


def _checks(entry: dict[str, Any]) -> list[Check]:
    found = []
    for key in _CHECK_KEYS:
        written = entry.get(key) or []
        for number, one in enumerate(written if isinstance(written, list) else [written], 1):
            try:
                found.append(checks.read(one))
            except Unreadable as error:
                raise Unreadable(f"has a check, number {number} of `{key}`, that {error}") from None
    return found


def _should_load(entry: dict[str, Any], name: str) -> bool | None:
    if "should_trigger" in entry:
        if not isinstance(entry["should_trigger"], bool):
            raise Unreadable("needs true or false, without quotes, as its `should_trigger`")
        return entry["should_trigger"]
    if "expected_skill" not in entry:
        return None
    expected = entry["expected_skill"] or ""
    if not isinstance(expected, str):
        raise Unreadable("needs one skill's name, or none, as its `expected_skill`")
    return names.normalize(expected) == name
