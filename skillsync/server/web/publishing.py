"""Publishing by upload."""

from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from skillsync.git.failures import CheckoutBehind, PushInDoubt
from skillsync.hosting import submitting, unpacking
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish.selection import NewFiles
from skillsync.registry.publish.types import Overtaken, PublishOptions
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.registry.roles.roles import Role
from skillsync.server import middleware, work
from skillsync.server.web import links, pages, safety, wording
from skillsync.server.web.pages import Page
from skillsync.support.errors import Failure

_MAX_FILES = 1000


class _Fields(NamedTuple):
    """The form's text. `skill` and `base` say which revision the person set out to change."""

    skill: str = ""
    base: str = ""
    folder: str = ""
    message: str = ""
    replace: str = ""
    propose: str = ""
    include: str = ""
    """One path a line."""
    seen: str = ""
    """The registry's commit when the form was shown."""


def form_page(request: Request, backend: ServerBackend) -> Page:
    backend.check_may_propose()
    given = request.query_params
    folder = given.get("folder", backend.own_folder)
    return _form(backend, _Fields(given.get("skill", ""), given.get("base", ""), folder))


async def submit(request: Request) -> Response:
    backend = middleware.backend_for(request)
    backend.check_may_propose()
    # A browser sends one empty part for the chooser that was not used.
    async with safety.form(request, files=_MAX_FILES + 1) as sent:
        filled = _Fields(*(safety.field(sent, name) for name in _Fields._fields))
        chosen = [one for one in sent.getlist("files") if isinstance(one, UploadFile)]
        parts = [(one.filename, await one.read()) for one in chosen if one.filename]
    try:
        page, notes = await work.run(lambda: _publish(backend, parts, filled), slow=True)
    except Failure as error:
        page, notes = _form(backend, filled, error), []
    return await pages.render(request, page, notes)


def _publish(backend: ServerBackend, parts: list[tuple[str, bytes]], filled: _Fields) -> Page:
    options = PublishOptions(
        filled.message or None,
        filled.folder or None,
        base=filled.base or None,
        replace=bool(filled.replace),
        propose=True if filled.propose else None,
        include=filled.include.splitlines(),
        seen=filled.seen or None,
    )
    result, removed = submitting.submit(backend, unpacking.read(parts), filled.skill, options)
    outcome, review = result.outcomes[0], result.review
    address = links.address_of(backend.view, outcome.revision)
    return Page("published", outcome=outcome, review=review, address=address, removed=removed)


def _form(backend: ServerBackend, filled: _Fields, error: Failure | None = None) -> Page:
    if isinstance(error, Overtaken):  # an earlier tick of "Replace" did not mean this change
        filled = filled._replace(replace="")
    return Page(
        "publish",
        pages.status_of(error) if error else 200,
        filled=filled._replace(seen=backend.view.tip or ""),
        new_files=error.files if isinstance(error, NewFiles) else filled.include.splitlines(),
        may_be_published=isinstance(error, PushInDoubt | CheckoutBehind),
        problem=error and wording.explain(error),
        must_propose=backend.roles.review or backend.highest_role < Role.EDITOR,
        most_files=_MAX_FILES,
        most_bytes=MAX_REQUEST_BYTES,
    )
