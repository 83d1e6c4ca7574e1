"""What a SKILL.md says about its skill."""

from typing import Any, NamedTuple

from skillsync.skill import limits, names, paths
from skillsync.skill.metadata import front_matter, traits
from skillsync.skill.metadata.front_matter import FrontMatter, FrontMatterProblem
from skillsync.skill.metadata.traits import Traits
from skillsync.support import text

OPENING_BYTES = 64
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


class Summary(NamedTuple):
    name: str
    description: str
    version: str | None
    problems: tuple[FrontMatterProblem, ...]
    front: FrontMatter

    @property
    def traits(self) -> Traits:
        return traits.read(self.front.fields)

    def fatal(self, file: str = paths.SKILL_FILE) -> str | None:
        """Return why the skill cannot be used, if it cannot."""
        return next((f"{file}:{p.line}: {p.text}" for p in self.problems if p.fatal), None)


def read(data: bytes, folder_name: str) -> Summary:
    front = front_matter.parse(data)
    problems = list(front.problems)
    fields = front.fields
    name = names.normalize(_text(fields.get("name"))) or names.normalize(folder_name)
    description = _text(fields.get("description"))
    if not any(problem.fatal for problem in problems):
        if not names.is_valid(name):
            cause = f"`name` needs letters or digits, within the limit of {limits.NAME_BYTES} bytes"
            problems.append(FrontMatterProblem(front.lines.get("name", 1), cause, fatal=True))
        if not description:
            problems.append(_no_description(front))
    if not names.is_valid(name):
        name = names.normalize(folder_name[: limits.NAME_BYTES // 4]) or "unnamed"
    metadata = fields.get("metadata")
    nested = metadata.get("version") if isinstance(metadata, dict) else None
    version = (_text(nested) or _text(fields.get("version"))).strip(_CURLY_QUOTES) or None
    return Summary(name, description, version, tuple(problems), front)


def opens_front_matter(data: bytes) -> bool:
    """Whether a file starts with `---`, which tells a `skill.md` from a page of docs."""
    return text.decode_leniently(data[:OPENING_BYTES]).lstrip().startswith("---")


def _no_description(front: FrontMatter) -> FrontMatterProblem:
    key = next((key for key in front.fields if key.lower() == "description"), "description")
    if key != "description":
        cause = f"`{key}` is not read; write `description` in lower case"
    elif front.fields.get(key) and not isinstance(front.fields[key], str):
        cause = "`description` is not text; put its value in quotes"
    else:
        cause = "no `description`; add one that says what the skill does and when to use it"
    return FrontMatterProblem(front.lines.get(key, 1), cause, fatal=True)


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
