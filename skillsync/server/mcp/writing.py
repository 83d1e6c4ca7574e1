"""The tools that change a registry."""

from typing import Annotated, Any

from pydantic import Field

from skillsync.hosting import file_chunks
from skillsync.hosting.backend import SkillBackend
from skillsync.hosting.file_chunks import Content
from skillsync.registry.publish.saving import Template
from skillsync.registry.publish.selection import NewFiles
from skillsync.registry.publish.types import Overtaken, PublishOptions, PublishResult
from skillsync.server.mcp.schemas import Name
from skillsync.support import events, words

_Folder = Annotated[str | None, Field(description="Where a new skill goes; by default, skills.")]
_Propose = Annotated[bool | None, Field(description="Send it for review instead.")]


def publish_skill(
    backend: SkillBackend,
    files: Annotated[
        list[Content],
        Field(
            description="The skill's files, with SKILL.md at the top. A file that is left out is "
            "removed, unless you send SKILL.md alone or the skill is too large for one get_skill."
        ),
    ],
    folder: _Folder = None,
    request_id: Annotated[
        str | None, Field(description="Any unique text. A retry with it replays the first result.")
    ] = None,
    message: Annotated[str | None, Field(description="Why, for the history.")] = None,
    base: Annotated[
        str | None,
        Field(description="The revision that you changed, as rN, so that no newer one is lost."),
    ] = None,
    propose: _Propose = None,
    remove: Annotated[
        list[str] | None, Field(description="Files to remove. Any other file left out then stays.")
    ] = None,
    include: Annotated[
        list[str] | None,
        Field(description="Ignored files, or new ones beside a marker, that are meant for others."),
    ] = None,
    replace: Annotated[
        bool, Field(description="Undo what others have published. Only if the person says so.")
    ] = False,
) -> dict[str, Any]:
    """Publish a new skill, or a new revision of one, to the whole team, in the person's name.
    Call this only when the person asks to share a skill, never on your own initiative."""
    options = PublishOptions(
        message,
        folder,
        base=base,
        replace=replace,
        request_id=request_id,
        propose=propose,
        include=include or (),
        remove=remove or (),
    )
    try:
        return _result_json(backend.publish_from_agent(file_chunks.unpack(files), options))
    except NewFiles as error:
        error.hint = "Leave them out of `files`, or name them in `include` if they are for others."
        raise
    except Overtaken as error:
        error.hint = "Fetch that revision, make your change to it, and give it as `base`."
        raise


def save_skill(
    backend: SkillBackend,
    name: str,
    description: Annotated[str, Field(description="What it does, and when to use it.")],
    template: Annotated[str, Field(description="The procedure. Each {word} becomes a parameter.")],
    tags: list[str] | None = None,
    category: str | None = None,
    params: Annotated[
        list[str] | None, Field(description="Take only these placeholders as parameters.")
    ] = None,
    replace: Annotated[bool, Field(description="Publish over the skill of this name.")] = False,
    folder: _Folder = None,
    propose: _Propose = None,
) -> dict[str, Any]:
    """Publish a procedure that worked as a skill for the whole team, in one step.
    Call this only when the person asks to save or share it."""
    written = Template(name, description, template, tags or (), category, params)
    options = PublishOptions(None, folder, replace=replace, propose=propose)
    return _result_json(backend.save(written, options))


def record_outcome(backend: SkillBackend, name: Name, success: bool) -> dict[str, Any]:
    """Record, once for each use, whether a skill worked. Name the revision that you used, as
    NAME@rN. Only the count is shared. The counts returned cover all revisions."""
    return backend.record(name, success=success) | {"success": success}


def _result_json(result: PublishResult) -> dict[str, Any]:
    if not result.outcomes:
        raise result.skipped[0]
    outcome, review = result.outcomes[0], result.review and result.review.as_json()
    if outcome.action == "updated" and not review:
        changes = result.registry.changed_files(outcome.revision)
        if removed := [path for path, change in changes.items() if change == "removed"]:
            events.warn(f"this removed {words.some(removed)}, which the revision before it had")
    return outcome.as_json(result.registry) | {"proposal": review}
