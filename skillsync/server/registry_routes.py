"""The routes by which the command line and the daemon use this server as their registry."""

import asyncio
import json
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote

import anyio
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from skillsync.hosting.remote import changes, evals, offers, outcomes, proposals, reading, reports
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.remote import protocol
from skillsync.server import middleware, work
from skillsync.support import formats, text
from skillsync.support.errors import Failure, RemoteError, UsageError
from skillsync.support.formats import Table

T = TypeVar("T")
Question = Callable[[ServerBackend, Table], dict[str, Any] | bytes]
Endpoint = Callable[[Request], Awaitable[Response]]

_GLANCE_SECONDS = 0.1
_FROM_MEMORY: dict[str, Question] = {
    "trees": reading.trees,
    "revisions/is-restoration": reading.is_restoration,
    "revisions/has-stayed": reading.has_stayed,
}
_FROM_THE_HOST: dict[str, Question] = {
    "large-files": reading.large_file,
    "changes": changes.write,
    "proposals/open": proposals.pending,
    "proposals/rejected": proposals.rejected,
    "proposals/work": proposals.work,
    "proposals/details": proposals.details,
    "proposals/accept": proposals.accept,
    "proposals/reject": proposals.reject,
    "proposals/endings": proposals.endings,
    "outcomes/refs": outcomes.refs,
    "outcomes/sheets": outcomes.sheets,
    "outcomes/updates": outcomes.update,
    "outcomes/fleet": reports.fleet_figures,
    "outcomes/holders": reports.holders,
    "outcomes/usage": reports.usage,
    "evals/records": evals.read,
    "evals/share": evals.share,
    "revisions/pushers": reading.recorded_pushers,
}
# Threads of their own, so that neither a slow Git host nor a thousand daemons hold up the other.
_readers = anyio.CapacityLimiter(4)


def routes(served: ServedRegistry, is_stopping: Callable[[], bool]) -> list[Route]:
    asked = {
        **{path: _asking(one, _readers) for path, one in _FROM_MEMORY.items()},
        **{path: _asking(one, None) for path, one in _FROM_THE_HOST.items()},
        "me": _me,
    }
    fetched = {"about": _about, "listing": _listing, "tip": _HeldRequests(served, is_stopping).tip}
    return [
        Route(protocol.PREFIX + path, _explaining(endpoint), methods=[method])
        for method, endpoints in (("GET", fetched), ("POST", asked))
        for path, endpoint in endpoints.items()
    ]


async def _about(request: Request) -> Response:
    return JSONResponse(protocol.ABOUT)


async def _me(request: Request) -> Response:
    token = request.scope["caller"].token
    account, _ = await _run(request, reading.account, _readers)
    return JSONResponse(account | {"expires": token and token.expires})


async def _listing(request: Request) -> Response:
    await _catch_up(request, request.query_params.getlist("after"))
    since = request.headers.get("if-none-match", "").removeprefix("W/").strip('"')

    def answer(backend: ServerBackend) -> Response:
        offer = offers.to(backend.view)
        headers = {"ETag": f'"{offer.version}"', protocol.PERSON_HEADER: quote(backend.email or "")}
        if offer.version == since:
            return Response(None, 304, headers)
        return Response(offer.listing(since), 200, headers, "application/gzip")

    return (await _run(request, answer, _readers))[0]


def _asking(question: Question, threads: anyio.CapacityLimiter | None) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = await request.body()
        asked, _ = await work.run(lambda: _parse(body), slow=True, threads=threads)
        await _catch_up(request, [asked.get("after", str) or ""])
        answer, remarks = await _run(request, lambda backend: question(backend, asked), threads)
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/octet-stream")
        return _json(answer | {"remarks": remarks})

    return endpoint


def _parse(body: bytes) -> Table:
    content = text.decode_leniently(body)
    asked = formats.parse(content, "the request", "", numbered=False, syntax="json")
    try:
        json.dumps(asked.data, ensure_ascii=False).encode()
    except (UnicodeEncodeError, RecursionError):
        raise UsageError("the request holds a name or a message that is not valid text") from None
    return asked


class _HeldRequests:
    """Holds requests until the registry changes. One task looks out for all of them."""

    def __init__(self, served: ServedRegistry, is_stopping: Callable[[], bool]) -> None:
        self._served = served
        self._is_stopping = is_stopping
        self._lookout: asyncio.Task[None] | None = None

    async def tip(self, request: Request) -> Response:
        """Answer with the newest commit once that is not the one `seen`, or else with 304."""
        seen = request.query_params.get("seen")
        await _catch_up(request, [seen or ""])
        # Uneven waits spread out the daemons that one change has brought into step.
        deadline = time.monotonic() + protocol.HOLD_SECONDS * random.uniform(0.8, 1)
        idle = seen, self._served.stale_since, False
        while self._state() == idle and (left := deadline - time.monotonic()) > 0:
            if self._lookout is None or self._lookout.done():
                self._lookout = asyncio.create_task(self._look_out(idle))
            await asyncio.wait([self._lookout], timeout=left)
        tip = self._state()[0]
        return Response(None, 304) if tip == seen else JSONResponse({"tip": tip or None})

    async def _look_out(self, idle: object) -> None:
        while self._state() == idle:
            await asyncio.sleep(_GLANCE_SECONDS)

    def _state(self) -> tuple[str, str | None, bool]:
        served = self._served
        return served.snapshot.registry.tip or "", served.stale_since, self._is_stopping()


async def _catch_up(request: Request, commits: list[str]) -> None:
    served: ServedRegistry = request.scope["site"].agents.served
    if unheard := served.unheard_of(commits):
        await work.run(lambda: served.catch_up(unheard), slow=True)


async def _run(
    request: Request, job: Callable[[ServerBackend], T], threads: anyio.CapacityLimiter | None
) -> tuple[T, list[str]]:
    served: ServedRegistry = request.scope["site"].agents.served

    def attempt() -> T:
        return served.retrying(lambda: job(middleware.backend_for(request)))

    return await work.run(attempt, slow=True, threads=threads)


def _explaining(endpoint: Endpoint) -> Endpoint:
    """Send an endpoint's failure as JSON, and say with every answer if the server is stale."""

    async def explained(request: Request) -> Response:
        try:
            response = await endpoint(request)
        except (Failure, OSError) as failure:
            error = work.for_reader(failure)
            kind = next(name for name, one in protocol.ERRORS.items() if isinstance(error, one))
            told = {"type": kind, "message": error.message, "hint": error.hint}
            status = 503 if isinstance(error, RemoteError) or error is not failure else 400
            response = _json({"type": "error", "error": told}, status)
        if since := request.scope["site"].agents.served.stale_since:
            response.headers[protocol.STALE_HEADER] = since
        response.headers["Cache-Control"] = "no-store"
        return response

    return explained


def _json(content: dict[str, Any], status: int = 200) -> Response:
    """Return JSON in ASCII, which unlike UTF-8 can spell a file name that is not valid text."""
    return Response(json.dumps(content), status, media_type="application/json")
