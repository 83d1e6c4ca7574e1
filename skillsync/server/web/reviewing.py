"""Reading, accepting and rejecting what waits for review: proposals and agents' lessons."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting import reviews
from skillsync.hosting.gateway import lesson_reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.server import middleware, work
from skillsync.server.web import patches, safety
from skillsync.server.web.pages import Page, Pager
from skillsync.support.errors import UsageError

_PROPOSAL_DONE = {"accept": "The proposal is accepted.", "reject": "The proposal is closed."}
_LESSONS_PER_PAGE = 50
_LESSON_DONE = {
    "accept": "The lesson is accepted, and now serves everyone who uses the agent.",
    "reject": "The lesson is deleted.",
}


def proposals_page(request: Request, backend: ServerBackend) -> Page:
    return Page(
        "proposals",
        proposals=[(one, one.as_json()["skills"]) for one in reviews.pending(backend)],
        done=_PROPOSAL_DONE.get(request.query_params.get("done", "")),
    )


def proposal_page(request: Request, backend: ServerBackend) -> Page | Response:
    shown = reviews.describe(backend, request.path_params["id"])
    if "patch" in request.query_params:
        return patches.download(shown.changes, shown.proposal.commit.id[:7])
    return Page(
        "proposal",
        shown=shown,
        patches=patches.lay_out(shown.changes),
        may_accept=reviews.may_accept(backend, shown.proposal),
    )


async def settle_proposal(request: Request) -> Response:
    backend = middleware.backend_for(request)
    verdict, commit = await _read_verdict(request, "commit")
    settle = reviews.accept if verdict == "accept" else reviews.reject
    await work.run(lambda: settle(backend, request.path_params["id"], commit), slow=True)
    return RedirectResponse(f"/proposals?done={verdict}", 303)


def lessons_page(request: Request, backend: ServerBackend) -> Page:
    lessons, errors = lesson_reviews.waiting(backend)
    pager = Pager(request, _LESSONS_PER_PAGE)
    rows = [
        (lesson, lesson_reviews.is_own(backend, lesson), lesson_reviews.may_accept(backend, lesson))
        for lesson in pager.take(lessons)
    ]
    return Page(
        "lessons",
        rows=rows,
        total=len(lessons),
        errors=errors,
        pager=pager,
        read_only=backend.read_only,
        done=_LESSON_DONE.get(request.query_params.get("done", "")),
    )


async def settle_lesson(request: Request) -> Response:
    backend = middleware.backend_for(request)
    verdict, id = await _read_verdict(request, "lesson")
    settle = lesson_reviews.accept if verdict == "accept" else lesson_reviews.reject
    await work.run(lambda: settle(backend, id), slow=True)
    return RedirectResponse(f"/lessons?done={verdict}", 303)


async def _read_verdict(request: Request, field: str) -> tuple[str, str]:
    """Return "accept" or "reject" from a review form, with the value of one more field."""
    async with safety.form(request) as sent:
        verdict, value = safety.field(sent, "verdict"), safety.field(sent, field)
    if verdict not in ("accept", "reject"):
        raise UsageError("the form has no verdict", "Choose Accept or Reject.")
    return verdict, value
