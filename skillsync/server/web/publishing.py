"""Publishing by upload."""

from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from skillsync.hosting import intake
from skillsync.hosting.hosted import HostedDesk
from skillsync.registry import uploads
from skillsync.registry.access.judge import Refused
from skillsync.registry.access.roles import Role
from skillsync.registry.publish import Options, Overtaken
from skillsync.server import door, work
from skillsync.server.settings import MAX_REQUEST_BYTES
from skillsync.server.web import links, pages, safety, wording
from skillsync.server.web.pages import Page
from skillsync.skill import package
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, Error, UsageError

_MOST_FILES = 1000


class _Filled(NamedTuple):
    """The form's text. `skill` and `base` say which revision the person set out to change."""

    skill: str = ""
    base: str = ""
    folder: str = ""
    message: str = ""
    replace: str = ""
    propose: str = ""


def _blank(request: Request, desk: HostedDesk) -> Page:
    _check_welcome(desk)
    given = request.query_params
    folder = given.get("folder", _own_folder(desk))
    return _form(desk, _Filled(given.get("skill", ""), given.get("base", ""), folder))


def _own_folder(desk: HostedDesk) -> str:
    """Where this person has the most say, when that is not everywhere."""
    person, folders = desk.person, sorted({"", *(grant.folder for grant in desk.roles.grants)})
    return max(folders, key=lambda folder: desk.roles.role(person, folder)) if person else ""


async def _submit(request: Request) -> Response:
    desk = door.desk_of(request)
    _check_welcome(desk)
    # A browser sends one empty part for the chooser that was not used.
    async with safety.form(request, files=_MOST_FILES + 1) as sent:
        filled = _Filled(*(safety.field(sent, name) for name in _Filled._fields))
        chosen = [one for one in sent.getlist("files") if isinstance(one, UploadFile)]
        parts = [(one.filename, await one.read()) for one in chosen if one.filename]
    try:
        page, notes = await work.run(lambda: _publish(desk, parts, filled), slow=True)
    except Error as error:
        page, notes = _form(desk, filled, error), []
    return await pages.render(request, page, notes)


def _publish(desk: HostedDesk, parts: list[tuple[str, bytes]], filled: _Filled) -> Page:
    upload = intake.read(parts)
    name = uploads.name_of(upload.files)
    if filled.skill and name != filled.skill:
        raise UsageError(
            f"that is the skill {name}, not {filled.skill}",
            "Choose other files, or publish it as a new skill.",
        )
    if "\0" in filled.message:
        raise UsageError("the message holds a NUL character", "Remove it.")
    earlier = _current_files(desk, name, filled.folder)
    files = upload.over(earlier)
    options = Options(
        filled.message or None,
        filled.folder or None,
        base=filled.base or None,
        replace=bool(filled.replace),
        new=not (filled.replace or filled.base or files == earlier),  # a reload sends it again
        propose=True if filled.propose else None,
    )
    try:
        result = desk.publish(files, options)
        if not result.outcomes:
            raise result.skipped[0]
    except Overtaken as error:
        newer = f"someone has published {name} since {filled.base}, which you started from"
        raise Overtaken(newer, error.hint) from None
    outcome = result.outcomes[0]
    return Page(
        "published",
        outcome=outcome,
        review=result.review,
        address=links.of(desk.view, outcome.revision),
        removed=[p for p, change in package.changes(earlier, files).items() if change == "removed"],
    )


def _current_files(desk: HostedDesk, name: str, folder: str) -> Package:
    held = desk.view.skills(name, folder or None) or desk.view.skills(name)
    try:
        return desk.view.files(held[0]) if held else {}
    except BadSkill:
        return {}


def _form(desk: HostedDesk, filled: _Filled, error: Error | None = None) -> Page:
    return Page(
        "publish",
        pages.status_of(error) if error else 200,
        filled=filled,
        problem=error and wording.explained(error),
        must_propose=desk.roles.review or desk.highest_role < Role.EDITOR,
        most_files=_MOST_FILES,
        most_bytes=MAX_REQUEST_BYTES,
    )


def _check_welcome(desk: HostedDesk) -> None:
    if desk.read_only:
        raise Refused("this server is read-only", "Publish with the command line.")
    if desk.highest_role < Role.READER:
        raise Refused("you have no role in this registry", "Ask one of its owners for one.")


ROUTES = [Route("/publish", pages.reading(_blank)), Route("/publish", _submit, methods=["POST"])]
