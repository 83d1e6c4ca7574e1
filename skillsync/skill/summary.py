"""What a SKILL.md says about its skill."""

from typing import Any, NamedTuple

from skillsync.skill import front_matter, limits, names, paths
from skillsync.skill.front_matter import FrontMatter, Problem
from skillsync.support import text

OPENING_BYTES = 64


class Summary(NamedTuple):
    name: str
    description: str
    version: str | None
    problems: tuple[Problem, ...]
    front: FrontMatter

    def fatal(self, file: str = paths.SKILL_FILE) -> str | None:
        """Why the skill cannot be used, if it cannot."""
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
            problems.append(Problem(front.lines.get("name", 1), cause, fatal=True))
        if not description:
            cause = (
                "`description` is not text; put its value in quotes"
                if fields.get("description") and not isinstance(fields["description"], str)
                else "no `description`; add one that says what the skill does and when to use it"
            )
            problems.append(Problem(front.lines.get("description", 1), cause, fatal=True))
    if not names.is_valid(name):
        name = names.normalize(folder_name[: limits.NAME_BYTES // 4]) or "unnamed"
    metadata = fields.get("metadata")
    nested = metadata.get("version") if isinstance(metadata, dict) else None
    version = _text(nested) or _text(fields.get("version")) or None
    return Summary(name, description, version, tuple(problems), front)


def opens_front_matter(data: bytes) -> bool:
    """Tells a skill saved as `skill.md` from a page of documentation with that name."""
    opening = data[:OPENING_BYTES].decode(text.marked_encoding(data) or "utf-8", "replace")
    return opening.lstrip().startswith("---")


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
