"""What the API returns. Later releases may add fields, so none is built by position."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Skill:
    """One revision of a skill. The fields are named as in the command line's `--json`."""

    name: str
    description: str
    registry: str
    path: str
    revision: int | None
    version: str | None
    commit: str | None
    author: str | None
    authors: tuple[str, ...]
    date: str | None
    message: str
    """What its author said of this revision."""
    tags: tuple[str, ...]
    category: str | None
    params: tuple[str, ...]
    uses: int
    successes: int
    failures: int
    success_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Hit(Skill):
    """A skill that a search found."""

    match: Literal["strong", "weak"]


@dataclass(frozen=True, kw_only=True)
class Package(Skill):
    """A skill with its content."""

    text: str = field(repr=False)
    """SKILL.md, without its front matter."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    executables: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Copy:
    """A skill in one of a workspace's targets."""

    name: str
    registry: str | None
    revision: int | None
    version: str | None
    author: str | None
    target: str
    location: Path
    state: Literal["ok", "modified", "missing", "editing"]
    ahead: bool
    held: str | None
    yanked: str | None
    stale: str | None


def build(kind: type[T], facts: Mapping[str, Any], **more: Any) -> T:
    """Make a value from a `--json` object, so that the two never disagree."""
    known = {**facts, **more}
    values = {one.name: known[one.name] for one in fields(kind)}  # type: ignore[arg-type]
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})
