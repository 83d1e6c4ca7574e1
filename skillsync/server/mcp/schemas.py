"""The tools' arguments and results. Their keys are public."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field
from typing_extensions import TypedDict

from skillsync.hosting.file_chunks import Content, Listed
from skillsync.support.errors import UsageError

T = TypeVar("T")

Name = Annotated[
    str,
    Field(
        max_length=1000,
        description="A skill's name, or NAME@rN, NAME@VERSION or FOLDER/NAME to be exact.",
    ),
]
Cursor = Annotated[str | None, Field(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Field(ge=1, le=100, description="The most to return.")]
Folder = Annotated[str | None, Field(max_length=1000, description="A folder of the registry.")]
Tags = Annotated[
    list[str] | None, Field(max_length=50, description="Only skills with all of these.")
]


class Skill(TypedDict):
    name: str
    description: str
    registry: str | None
    path: str
    revision: int | None
    version: str | None
    commit: str | None
    author: str | None
    authors: list[str]
    date: str | None
    tags: list[str]
    category: str | None
    params: list[str]
    uses: int
    successes: int
    failures: int
    success_rate: float | None


class Counts(TypedDict):
    uses: int
    successes: int
    failures: int
    success_rate: float | None


class Rated(Skill):
    """The counts cover all revisions, yanked ones too. `this_revision` has this one's alone."""

    this_revision: Counts
    deprecated: dict[str, str | None] | None


class WithNotes(TypedDict):
    notes: list[str]


class Skills(WithNotes):
    skills: list[Rated]
    next_cursor: str | None


class Hit(Rated):
    match: Literal["strong", "weak"]


class Hits(TypedDict):
    """The warning comes first, so that an agent reads it before any skill."""

    warning: str | None
    skills: list[Hit]
    next_cursor: str | None
    notes: list[str]


class Entry(Skill):
    action: str
    message: str
    changes: dict[str, str]
    yanked: str | None
    stage: str
    stage_reason: str | None
    pushed_by: str | None


class History(WithNotes):
    revisions: list[Entry]
    next_cursor: str | None


class Fetched(Rated, WithNotes):
    files: list[Content]
    complete: bool
    listing: list[Listed]
    next_cursor: str | None
    marker: Content | None
    dependencies: list[str]
    instructions: str


class Proposed(TypedDict):
    id: str
    branch: str
    url: str | None


class Published(Rated, WithNotes):
    action: str
    replayed: bool
    left_out: list[str]
    similar: list[str]
    proposal: Proposed | None


class Applied(Rated, WithNotes):
    text: str


class Recorded(Skill, WithNotes):
    success: bool


class Copy(TypedDict):
    name: str
    revision: int | None
    version: str | None
    author: str | None
    location: str
    action: str


class Installed(WithNotes):
    copies: list[Copy]


class Ran(WithNotes):
    output: Any


def start_of(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 8):
        raise UsageError("that is not a cursor", "Give the last `next_cursor`, or none.")
    return int(cursor or 0)


def page(items: Sequence[T], cursor: str | None, limit: int) -> tuple[Sequence[T], str | None]:
    start = start_of(cursor)
    return items[start : start + limit], str(start + limit) if len(items) > start + limit else None
