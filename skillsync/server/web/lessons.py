"""Reading, accepting and rejecting the lessons that agents have learned."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.gateway import lesson_reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page, Pager

_LESSONS_PER_PAGE = 50
_DONE = {
    "accept": "The lesson is accepted, and now serves everyone who uses the agent.",
    "reject": "The lesson is deleted.",
}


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
        done=_DONE.get(request.query_params.get("done", "")),
    )


def settle(request: Request, backend: ServerBackend, form: Form) -> Response:
    decide = lesson_reviews.accept if form.verdict == "accept" else lesson_reviews.reject
    decide(backend, form.get("lesson"))
    return RedirectResponse(f"/lessons?done={form.verdict}", 303)
