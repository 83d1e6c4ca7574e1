"""The page on which waiting lessons are read, accepted and rejected."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from skillsync.hosting.gateway import lesson_reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.server import middleware, work
from skillsync.server.web import pages
from skillsync.server.web.pages import Page, Pager

_PER_PAGE = 50
_DONE = {
    "accept": "The lesson is accepted, and now serves everyone who uses the agent.",
    "reject": "The lesson is deleted.",
}


def _waiting(request: Request, backend: ServerBackend) -> Page:
    lessons, errors = lesson_reviews.waiting(backend)
    pager = Pager(request, _PER_PAGE)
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


async def _decide(request: Request) -> Response:
    backend = middleware.backend_for(request)
    verdict, id = await pages.read_verdict(request, "lesson")
    settle = lesson_reviews.accept if verdict == "accept" else lesson_reviews.reject
    await work.run(lambda: settle(backend, id), slow=True)
    return RedirectResponse(f"/lessons?done={verdict}", 303)


ROUTES = [
    Route("/lessons", pages.endpoint(_waiting, slow=True)),
    Route("/lessons", _decide, methods=["POST"]),
]
