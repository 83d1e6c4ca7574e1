"""The discovery index and its archives: for a caller, or for whoever holds a download link."""

import shlex
from collections.abc import Callable
from typing import TypeVar

import anyio
from anyio.lowlevel import RunVar
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from skillsync.hosting import discovery, tokens
from skillsync.hosting.hosted import HostedDesk
from skillsync.server import door, work
from skillsync.server.web import safety

T = TypeVar("T")

_turn = RunVar[anyio.Lock]("turn")


def command(request: Request, name: str) -> str:
    """`skills add` cannot send a token, and its telemetry would report the link used instead."""
    secret = request.scope["caller"].secret
    link = f"{door.LINKS}{tokens.link_of(secret)}" if secret else ""
    scheme = "https" if safety.is_https(request) else "http"
    url = f"{scheme}://{request.url.netloc}{link}/skills/{name}"
    return f"DO_NOT_TRACK=1 npx skills add {shlex.quote(url)}"


async def _index(request: Request) -> Response:
    desk, only = _desk(request), request.path_params.get("only")
    listing = await _in_turn(lambda: discovery.Listing(desk, only))
    while not listing.is_ready:
        await _in_turn(listing.advance)
    return Response(await _in_turn(listing.text), media_type="application/json")


async def _archive(request: Request) -> Response:
    view, name, tree = _desk(request).view, request.path_params["name"], request.path_params["tree"]
    data = await _in_turn(lambda: discovery.archive(view, name, tree))
    return safety.attachment(data, f"{name}.zip", "application/zip")


async def _in_turn(job: Callable[[], T]) -> T:
    """An installer asks for every archive at once, and pages must not queue behind that."""
    if _turn.get(None) is None:
        _turn.set(anyio.Lock())
    async with _turn.get():
        return (await work.run(job))[0]


def _desk(request: Request) -> HostedDesk:
    if "key" not in request.path_params:
        return door.desk_of(request)
    site: door.Site = request.scope["site"]
    token = site.keyring.link_holder(request.path_params["key"])
    if token is None:
        raise HTTPException(401, "this link is wrong, or its token has expired or been revoked")
    return site.desk(token)


ROUTES = [
    Route(f"{link}{scope}/.well-known/agent-skills/{end}", endpoint)
    for link in ("", door.LINKS + "{key}")
    for scope in ("", "/skills/{only}")
    for end, endpoint in (("index.json", _index), ("{name}/{tree}.zip", _archive))
]
