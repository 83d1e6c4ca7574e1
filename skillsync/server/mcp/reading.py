"""The tools that only read."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from skillsync.hosting import file_chunks
from skillsync.hosting.backend import SkillBackend
from skillsync.integrations import builtin
from skillsync.registry.outcomes.scores import Score
from skillsync.registry.revision import Revision
from skillsync.registry.search import ranking
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query
from skillsync.server.mcp import schemas
from skillsync.server.mcp.schemas import Cursor, Folder, Limit, Name, Tags
from skillsync.skill import package, paths
from skillsync.skill.metadata import summary
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import UsageError
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.ranking import Order

_FILES_PER_PAGE = 200
_MAX_HITS = 1000
_WRITE = (
    "To keep this skill, write each of `files`, and `marker`, under .claude/skills/{0}/ (Claude "
    "Code) or .agents/skills/{0}/ (other agents): `content` as UTF-8 exactly, `content_base64` "
    "decoded. Make them read-only, or they count as edited: mode 444, or 555 where `executable`. "
    "Do the same for its `dependencies`. Do not overwrite a folder that has no .skillsync.json. "
    "In a project with a skillsync.toml, the next sync would remove such a copy, so there use "
    "`skillsync install {0}`, or install_skill if you have it."
)
_ALL_WEAK = (
    "No skill fits well. These are only weak matches: follow one only if its description clearly "
    "covers the task, and otherwise go on without a skill."
)
_LACKING = (
    "Its `metadata.requires` names more than `dependencies`: a program, or a skill that is "
    "unpublished or not shared with you. It may not work without that."
)
_MORE = (
    " This answer is not the whole skill. Fetch each file in `listing`, and .skillsync.json, with "
    'get_skill(name="{0}", path=PATH); pass a file\'s `next_offset` as `offset` for the rest of it.'
)


def search_skills(
    backend: SkillBackend,
    query: Annotated[str, Field(description="Any text: a keyword, or the whole task.")],
    tags: Tags = None,
    category: str | None = None,
    folder: Folder = None,
    limit: Limit = 10,
    cursor: Cursor = None,
) -> dict[str, Any]:
    """Find the team's skills for a task, best first. Do this before working out a procedure.
    Follow a skill only if its description covers the task: a `weak` match seldom does.
    Counts cover all revisions, apart from those in `this_revision`."""
    most = min(schemas.start_of(cursor) + limit + 1, _MAX_HITS)
    hits = backend.search(Query(query, tags or (), category, folder, most, limit))
    warning = _ALL_WEAK if ranking.all_weak(hits) else None
    return {"warning": warning} | _page_of(hits, cursor, limit)


def list_skills(
    backend: SkillBackend,
    folder: Folder = None,
    tags: Tags = None,
    category: str | None = None,
    order: Order = "name",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> dict[str, Any]:
    """List the team's skills, a page at a time, with their authors and how often they worked.
    Counts cover all revisions, apart from those in `this_revision`."""
    return _page_of(backend.skills(folder, tags or (), category, order), cursor, limit)


def get_skill(
    backend: SkillBackend,
    name: Name,
    path: Annotated[str | None, Field(description="Fetch only this file.")] = None,
    offset: Annotated[int, Field(ge=0, description="With `path`, the byte to start at.")] = 0,
    cursor: Cursor = None,
    max_bytes: Annotated[int, Field(ge=1000, le=16 << 20)] = file_chunks.MAX_BYTES,
) -> dict[str, Any]:
    """Fetch a skill's files, with its revision and author, and how to write them where agents
    read them. A skill over `max_bytes` gives its SKILL.md and a listing: fetch the rest by `path`.
    The skill named `skillsync` explains how to work with these tools."""
    facts, files, marker = _builtin() if name == builtin.NAME else _published(backend, name)
    if offset and not path:
        raise UsageError("`offset` is a place in one file", "Give its `path` too.")
    whole = not path and file_chunks.fits(files | marker, max_bytes)
    if whole or path:
        chosen = [path.removeprefix("./")] if path else list(files)
    else:
        chosen = [] if cursor else [package.skill_file(files) or ""]
    listed = [] if whole or path else file_chunks.listing(files)
    listing, following = schemas.page(listed, cursor, _FILES_PER_PAGE)
    exact = f"{name.partition('@')[0]}@r{facts['revision']}" if facts["revision"] else name
    with_marker = marker and not path and file_chunks.fits(marker, max_bytes // (1 if whole else 4))
    return facts | {
        "files": [file_chunks.chunk(files | marker, one, offset, max_bytes) for one in chosen],
        "complete": whole,
        "listing": listing,
        "next_cursor": following,
        "marker": file_chunks.chunk(marker, paths.MARKER, 0, max_bytes) if with_marker else None,
        "instructions": _WRITE.format(facts["name"]) + ("" if whole else _MORE.format(exact)),
    }


def skill_history(
    backend: SkillBackend, name: Name, limit: Limit = 20, cursor: Cursor = None
) -> dict[str, Any]:
    """Who changed a skill, when and why, newest first, with each revision's record."""
    entries = backend.history(name, schemas.start_of(cursor) + limit + 1)
    browse.rated([entry.found for entry in entries[:1]], ask=True)
    shown, following = schemas.page(entries, cursor, limit)
    return {"revisions": [entry.as_json() for entry in shown], "next_cursor": following}


def apply_skill(
    backend: SkillBackend,
    name: Name,
    params: Annotated[
        dict[str, str | int | float] | None,
        Field(description="A value for each of the skill's `params`."),
    ] = None,
) -> dict[str, Any]:
    """A skill's instructions with its parameters filled in. Afterwards, call record_outcome."""
    found, text = backend.apply(name, {key: str(value) for key, value in (params or {}).items()})
    return found.registry.as_json(found.revision) | {"text": text}


def _page_of(
    skills: Sequence[browse.Rated | Hit], cursor: str | None, limit: int
) -> dict[str, Any]:
    shown, following = schemas.page(skills, cursor, limit)
    return {"skills": [skill.as_json() for skill in shown], "next_cursor": following}


def _published(backend: SkillBackend, name: str) -> tuple[dict[str, Any], Package, Package]:
    skill, files, requires = backend.open(name, to_use=True)
    if len(requires) < len(skill.revision.traits.requires):
        events.warn(_LACKING)
    marker = file_chunks.marker_of(skill.registry, skill.revision, files)
    return skill.as_json() | {"dependencies": requires}, files, marker


def _builtin() -> tuple[dict[str, Any], Package, Package]:
    files = builtin.files()
    about = summary.read(files[paths.SKILL_FILE].data, builtin.NAME)
    facts = Revision(about.name, "", None, about.description).as_json("") | Score().as_json()
    return facts | {"registry": None, "deprecated": None, "dependencies": []}, files, {}
