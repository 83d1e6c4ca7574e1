"""Proposals: reading, accepting and rejecting them."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from skillsync.hosting import reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.server import middleware, work
from skillsync.server.web import pages, patches
from skillsync.server.web.pages import Page

_DONE = {"accept": "The proposal is accepted.", "reject": "The proposal is closed."}


def _waiting(request: Request, backend: ServerBackend) -> Page:
    return Page(
        "proposals",
        proposals=[(one, one.as_json()["skills"]) for one in reviews.pending(backend)],
        done=_DONE.get(request.query_params.get("done", "")),
    )


def _one(request: Request, backend: ServerBackend) -> Page | Response:
    shown = reviews.describe(backend, request.path_params["id"])
    if "patch" in request.query_params:
        return patches.download(shown.changes, shown.proposal.commit.id[:7])
    return Page(
        "proposal",
        shown=shown,
        patches=patches.lay_out(shown.changes),
        may_accept=reviews.may_accept(backend, shown.proposal),
    )


async def _decide(request: Request) -> Response:
    backend = middleware.backend_for(request)
    verdict, commit = await pages.read_verdict(request, "commit")
    settle = reviews.accept if verdict == "accept" else reviews.reject
    await work.run(lambda: settle(backend, request.path_params["id"], commit), slow=True)
    return RedirectResponse(f"/proposals?done={verdict}", 303)


ROUTES = [
    Route("/proposals", pages.endpoint(_waiting, slow=True)),
    Route("/proposals/{id:path}", pages.endpoint(_one, slow=True)),
    Route("/proposals/{id:path}", _decide, methods=["POST"]),
]
