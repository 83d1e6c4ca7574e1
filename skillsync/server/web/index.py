"""The discovery index and its archives, for other installers."""

import shlex
from collections.abc import Callable
from typing import TypeVar

import anyio
from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting import discovery
from skillsync.server import middleware, work
from skillsync.server.web import safety

T = TypeVar("T")

_lock = anyio.Lock()


def command(request: Request, name: str) -> str | None:
    """Return the `skills add` command for a skill, or None where a token is needed.

    That program cannot send a token, and it reports and records whatever its URL holds.
    """
    if request.scope["caller"].token:
        return None
    url = f"{safety.own_url(request)}/skills/{name}"
    return f"DO_NOT_TRACK=1 npx skills add {shlex.quote(url)}"


async def listing(request: Request) -> Response:
    backend, only = middleware.backend_for(request), request.path_params.get("only")
    steps, text = discovery.index_in_steps(backend, only), None
    while text is None:
        text = await _one_at_a_time(lambda: next(steps))
    return Response(text, media_type="application/json")


async def archive(request: Request) -> Response:
    view = middleware.backend_for(request).view
    name, tree = request.path_params["name"], request.path_params["tree"]
    data = await _one_at_a_time(lambda: discovery.archive(view, name, tree))
    return safety.attachment(data, f"{name}.zip", "application/zip")


async def _one_at_a_time(job: Callable[[], T]) -> T:
    """Run `job` in turn: installers ask for every archive at once, and pages must not wait."""
    async with _lock:
        return (await work.run(job))[0]
