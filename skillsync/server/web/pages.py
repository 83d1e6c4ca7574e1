"""Rendering pages off the event loop, and failures as pages."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from skillsync.git.source import redact
from skillsync.hosting.accounts.sessions import NotAdmitted
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import Role
from skillsync.server import middleware, work
from skillsync.server.web import filters, safety, wording
from skillsync.support import events
from skillsync.support.errors import DamagedFile, Error, NotFound, RemoteError, UsageError

T = TypeVar("T")

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(filters.FILTERS, sentence=wording.remark)


class TooLarge(UsageError):
    """A form is over the limit."""


_STATUSES = {
    NotFound: 404,
    Refused: 403,
    NotAdmitted: 403,
    TooLarge: 413,
    RemoteError: 502,
    DamagedFile: 503,
}
_TITLES = {
    403: "That is not allowed",
    404: "Nothing here",
    413: "That is too large",
    502: "The Git host did not answer",
    503: "The server is in trouble",
}


class Page:
    def __init__(self, template: str, status: int = 200, /, **values: Any) -> None:
        self.template = template
        self.status = status
        self.values = values
        self.headers: dict[str, str] = {}
        self.error: Exception | None = None
        """What the page explains, if something went wrong."""


def form_page(template: str, error: Exception | None, /, **values: Any) -> Page:
    """Return a form's page, with what went wrong as its `problem` if anything did."""
    status = status_of(error) if error else 200
    page = Page(template, status, problem=error and " ".join(wording.explain(error)), **values)
    page.error = error
    return page


class Pager:
    """The part of a long list that the request's `page`, counted from 1, asks for."""

    def __init__(self, request: Request, size: int = 30) -> None:
        written = request.query_params.get("page", "")
        self.number = int(written) if re.fullmatch("[1-9][0-9]{0,5}", written) else 1
        self.size, self.end = size, self.number * size
        self.has_next = False

    def take(self, items: Sequence[T]) -> Sequence[T]:
        self.has_next = len(items) > self.end
        return items[self.end - self.size : self.end]


Handler = Callable[[Request, ServerBackend], Page | Response]


def endpoint(handler: Handler, *, slow: bool = False) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await answer(request, lambda backend: handler(request, backend), slow=slow)

    return endpoint


async def answer(
    request: Request, job: Callable[[ServerBackend], Page | Response], *, slow: bool
) -> Response:
    """Run `job` off the event loop as the request's sender, and render any page that it gives."""
    result, notes = await work.run(lambda: job(middleware.backend_for(request)), slow=slow)
    return await render(request, result, notes) if isinstance(result, Page) else result


async def render(request: Request, page: Page, notes: list[str]) -> Response:
    def text() -> bytes:
        values = _layout_values(request) | {"notes": [wording.remark(note) for note in notes[:20]]}
        template = _TEMPLATES.get_template(f"{page.template}.html")
        return template.render(values | page.values).encode(errors="replace")

    if page.error and wording.host_trouble(page.error):  # only the log gets Git's own words
        events.warn(f"a page failed: {redact(str(page.error))}")
    response = HTMLResponse((await work.run(text))[0], page.status, page.headers)
    if page.status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="skillsync"'
    safety.remember_visitor(request, response)
    return response


async def error_page(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        status, (message, hint) = status_of(error), wording.explain(error)
    elif error.status_code == 404:
        status, message, hint = 404, "There is no page at this address.", ""
    else:
        status, message, hint = error.status_code, wording.sentence(error.detail), ""
    if not middleware.is_page(request.scope["path"]):
        return middleware.error_response(status, f"{message} {hint}".strip())
    if status == 401:
        back = current_url(request) if request.method == "GET" else "/"
        return await render(request, Page("sign_in", 401, back=back, problem=None), [])
    title = _TITLES.get(status, "That did not work")
    page = Page("failure", status, code=status, title=title, message=message, hint=hint)
    page.error = error
    return await render(request, page, [])


def status_of(error: Exception) -> int:
    fitting = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(fitting, 400 if isinstance(error, Error) else 503)


def current_url(request: Request, **changes: object) -> str:
    """Return this page's URL with some parameters changed."""
    kept = [pair for pair in request.query_params.multi_items() if pair[0] not in changes]
    query = urlencode(kept + [(k, v) for k, v in changes.items() if v], doseq=True)
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def _layout_values(request: Request) -> dict[str, Any]:
    caller, site = request.scope["caller"], request.scope["site"]
    backend = site.backend(caller.token) if caller.admitted else None
    role = backend.highest_role if backend else Role.NONE
    return {
        "registry": backend and backend.view.name,
        "admitted": caller.admitted,
        "person": caller.token,
        "may_propose": role >= Role.READER and not site.settings.read_only,
        "may_publish": backend
        and not backend.roles.must_propose(role)
        and not site.settings.read_only,
        "sign_on_url": site.settings.oidc and f"{site.settings.oidc.public_url}/sign-in/start",
        "has_gateway": site.settings.upstream is not None,
        "stale_since": backend and backend.served.stale_since,
        "csrf": safety.form_token(request),
        "here": lambda **changes: current_url(request, **changes),
        "query": request.query_params.get("q", ""),
    }
