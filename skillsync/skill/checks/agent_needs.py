"""What each agent needs to load a skill. `make test-outside` holds this to the real agents.

An agent misses a skill if it does not list it, or lists it without its name or description.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from skillsync.skill import paths
from skillsync.skill.metadata import front_matter
from skillsync.skill.metadata.summary import Summary
from skillsync.support import text

AGENTS = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "opencode",
    "copilot": "Copilot CLI",
    "pi": "pi",
}
_NULL = re.compile("|~|null|Null|NULL")
_BOOLEAN = re.compile("true|True|TRUE|false|False|FALSE")
_NUMBER = re.compile(
    r"[-+]?((0|[1-9]\d*|\d*\.\d+|\d+\.)([eE][-+]?\d+)?|0x[\da-fA-F]+|0b[01]+|\.inf)|\.nan", re.ASCII
)
_OLDER_NUMBER = re.compile(
    r"0[0-7]+|[1-9]\d*(_\d+)+|[1-9]\d*(:[0-5]?\d)+|\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d:\S+)?", re.ASCII
)
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.: -]*")
# Three agents try invalid YAML again, with the values of these lines put in quotes.
_QUOTED_ON_RETRY = {
    "claude": r"""^([A-Za-z_-]+): (?! *(".*"|'.*') *$)(?=.*([\[\]{}*&#!|>%@`]|: )).*""",
    "codex": r"""^([^:\n]+): (?! *["'|>])(?= *[\[{@`]|.*:[ \t]).*""",
    "opencode": r"""^(\w+): (?! *(".*"|'.*') *$)(?=.*:).*""",
}


class SkillFile(NamedTuple):
    name: str
    data: bytes
    about: Summary

    def has(self, kind: str) -> bool:
        """Return whether reading it met a problem of this kind."""
        problems = self.about.problems
        return bool(problems) and any(problem.kind == kind for problem in problems)

    def text_of(self, key: str) -> str:
        value = self.about.front.fields.get(key)
        return value if isinstance(value, str) else ""

    def holds(self, key: str, kinds: type | tuple[type, ...]) -> bool:
        return isinstance(self.about.front.fields.get(key), kinds)

    def reads_as(self, key: str, *patterns: re.Pattern[str]) -> bool:
        """Return whether a value has no quotes and fits one of the patterns."""
        value = self.about.front.unquoted.get(key)
        return value is not None and any(pattern.fullmatch(value) for pattern in patterns)


class Need(NamedTuple):
    kind: str
    """Shared with the problem that reading the file reports, if there is one."""
    key: str | None
    fault: str
    fix: str
    unmet: dict[str, Callable[[SkillFile], object]]
    """Tests for the fault, each under the agents that then miss the skill."""

    def __reduce__(self) -> tuple[Callable[[str], "Need"], tuple[str]]:
        """Pickle it by its kind, since its tests cannot be pickled."""
        return _of_kind, (self.kind,)


def _of_kind(kind: str) -> Need:
    return next(need for need in NEEDS if need.kind == kind)


def _is_not_plain_utf8(file: SkillFile) -> bool:
    """Return whether the text is UTF-16 or UTF-32, or has more than one mark."""
    return file.has("mark") and not re.match(b"\xef\xbb\xbf(?!\xef\xbb\xbf)", file.data)


def _has_blank_line_first(file: SkillFile) -> bool:
    return file.has("start") and bool(re.match(r"\s*\n", text.decode_leniently(file.data)))


def _has_long_closing_line(file: SkillFile) -> bool:
    if b"\n----" not in file.data:
        return False
    content = text.decode_leniently(file.data)
    bounds = front_matter.locate(content)
    return bounds is not None and content.startswith("----", bounds.end)


def _can_read(agent: str, block: str) -> bool:
    """Return whether an agent finds a description in this YAML."""
    spaced = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), block)
    fields = front_matter.parse_strictly(spaced if agent == "opencode" else block)
    if fields is None and agent in _QUOTED_ON_RETRY:
        # opencode makes a block of the value, which takes in any lines that continue it.
        entry = r"\1: |-\n  text" if agent == "opencode" else r'\1: "text"'
        lines = block if agent == "codex" else spaced
        mended = re.sub(_QUOTED_ON_RETRY[agent], entry, lines, flags=re.MULTILINE)
        fields = front_matter.parse_strictly(mended)
    return fields is not None and isinstance(fields.get("description"), str)


def _stops(agent: str) -> Callable[[SkillFile], bool]:
    return lambda file: file.has("yaml") and not _can_read(agent, file.about.front.block)


def _stops_gemini(file: SkillFile) -> bool:
    """Gemini CLI looks for the two lines that it needs, whatever else is wrong."""
    lines = (rf"(?m)^[ \t]*{key}[ \t]*:" for key in ("name", "description") if file.text_of(key))
    return file.has("yaml") and not all(re.search(line, file.about.front.block) for line in lines)


def _is_cut_short(file: SkillFile) -> bool:
    before, dashes, _ = file.about.front.block.partition("---")
    return bool(dashes) and not _can_read("claude", before)


def _name(file: SkillFile) -> str:
    return file.text_of("name").strip() or file.about.name


def _is_not_text(file: SkillFile, key: str) -> bool:
    return file.holds(key, (list, dict)) or file.reads_as(key, _NUMBER, _BOOLEAN)


def _javascript_length(value: str) -> int:
    return len(value.encode("utf-16-le", "surrogatepass")) // 2


def _has_odd_tools(file: SkillFile) -> bool:
    tools = file.about.front.fields.get("allowed-tools")
    if isinstance(tools, list):
        return not all(isinstance(tool, str) for tool in tools)
    return _is_not_text(file, "allowed-tools") or file.reads_as("allowed-tools", _NULL)


def _has_odd_metadata(file: SkillFile) -> bool:
    metadata = file.about.front.fields.get("metadata", {})
    if isinstance(metadata, dict):
        return not isinstance(metadata.get("short-description", ""), str)
    return file.about.front.unquoted.get("metadata") != ""


def _switch(key: str) -> Need:
    def is_odd(file: SkillFile) -> bool:
        return key in file.about.front.fields and not file.reads_as(key, _BOOLEAN)

    fix = "write one of them, without quotes"
    return Need(key, key, f"`{key}` is neither true nor false", fix, {"copilot": is_odd})


_QUOTE = "put its value in quotes"
# fmt: off
NEEDS = (
    Need("case", None, "the file is not named SKILL.md", "rename it", {
        "claude codex gemini opencode copilot": lambda f: f.name != paths.SKILL_FILE,
    }),
    Need("size", None, "SKILL.md is over 1 MB", "move the details to other files", {
        "claude": lambda f: len(f.data) > 1_000_000,
        "copilot": lambda f: len(f.data) > 1 << 20,
    }),
    Need("mark", None, "SKILL.md starts with a byte-order mark", "save it as plain UTF-8", {
        "codex": lambda f: f.has("mark"),
        "claude opencode copilot pi": _is_not_plain_utf8,
    }),
    Need("encoding", None, "SKILL.md is not UTF-8", "save it as UTF-8", {
        "codex": lambda f: f.has("encoding"),
    }),
    Need("line ends", None, "lines end in a bare carriage return", "save it with LF or CRLF", {
        "codex gemini opencode copilot": lambda f: re.match(rb"-+[ \t]*\r(?!\r*\n)", f.data),
    }),
    Need("start", None, "`---` is not at the very start", "remove the blanks", {
        "claude gemini opencode copilot pi": lambda f: f.has("start"),
        "codex": _has_blank_line_first,
    }),
    Need("dashes", None, "a `---` line has more than three dashes", "remove the others", {
        "claude codex gemini opencode copilot": lambda f: f.data.startswith(b"----"),
        "codex gemini copilot": _has_long_closing_line,
    }),
    Need("cut", None, "the front matter has `---` inside it", "write a dash another way", {
        "claude": _is_cut_short,
    }),
    Need("control", None, "the front matter has a control character", "remove it", {
        "codex opencode copilot": lambda f: f.has("control"),
    }),
    Need("yaml", None, "the front matter is invalid YAML", "check the quotes and indentation", {
        **{agent: _stops(agent) for agent in AGENTS},
        "gemini": _stops_gemini,
    }),
    Need("tag", "description", "`description` starts with `!`", _QUOTE, {
        "opencode": lambda f: f.has("tag"),
    }),
    Need("repeat", None, "a key appears twice", "remove one", {
        "opencode copilot pi": lambda f: f.has("repeat"),
        "codex": lambda f: f.about.front.repeated & {"name", "description", "metadata"},
    }),
    Need("no name", "name", "`name` is missing or empty", "add it", {
        "gemini opencode": lambda f: f.about.front.fields.get("name", "") == "",
        "copilot": lambda f: f.about.front.fields.get("name") == "",
    }),
    Need("name type", "name", "YAML does not read `name` as text", _QUOTE, {
        "opencode copilot": lambda f: _is_not_text(f, "name"),
        "opencode": lambda f: f.reads_as("name", _OLDER_NUMBER),
        "codex": lambda f: f.holds("name", (list, dict)),
    }),
    Need("long name", "name", "the name is over 64 characters", "shorten it", {
        "codex copilot": lambda f: len(_name(f)) > 64,
    }),
    Need("name form", "name", "the name is not plain ASCII", "use a-z, digits and hyphens", {
        "copilot": lambda f: not _PLAIN_NAME.fullmatch(_name(f)),
    }),
    Need("reserved", "name", "the name is reserved", "rename the skill", {
        "claude": lambda f: f.about.name in ("synced", "anthropic-skills"),
    }),
    Need("description type", "description", "YAML does not read `description` as text", _QUOTE, {
        "opencode copilot pi": lambda f: _is_not_text(f, "description"),
        "opencode": lambda f: f.reads_as("description", _OLDER_NUMBER),
    }),
    Need("long description", "description", "`description` is over 1,024 characters", "trim it", {
        "copilot": lambda f: _javascript_length(f.text_of("description").rstrip("\n")) > 1024,
    }),
    Need("hint", "argument-hint", "YAML does not read `argument-hint` as text", _QUOTE, {
        "copilot": lambda f: _is_not_text(f, "argument-hint"),
    }),
    Need("tools", "allowed-tools", "`allowed-tools` is not text or a list of text", _QUOTE, {
        "copilot": _has_odd_tools,
    }),
    Need("metadata", "metadata", "`metadata` does not map keys to text", "write `key: text`", {
        "codex": _has_odd_metadata,
    }),
    _switch("user-invocable"),
    _switch("disable-model-invocation"),
)
# fmt: on
