"""Reading a form so that nothing typed in it is lost.

A server keeps nothing between requests, since the next may reach another replica. So a form that
cannot be acted on yet goes back to the browser whole, with its files in a hidden field.
"""

import base64
import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from typing import NamedTuple

import anyio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.server.web import pages, safety
from skillsync.server.web.pages import Page, TooLarge
from skillsync.support import text
from skillsync.support.errors import Error, UsageError

MAX_FILES = 1000
MAX_HELD_BYTES = 8 << 20
"""Files that are larger together are not carried in a page, and have to be chosen again."""
_STRANGERS_BYTES = 2 * MAX_HELD_BYTES
_MAX_FIELDS = 20
_HEAD_BYTES, _HEAD_SECONDS = 64 << 10, 1
"""How much is read of a form that is too large. Its text comes before its files."""
_TYPED = {"message": "What changed", "text": "Your text", "reason": "Your reason"}

Part = tuple[str, bytes]
"""A file's name as the browser gave it, and its content."""


class Form(NamedTuple):
    fields: dict[str, str]
    """Exactly as they were typed, but with Unix line ends."""
    files: list[Part]
    """Those just chosen, or else those that the page held."""
    problem: Error | None = None
    """Why only the start of it was read."""

    def get(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def changed(self, **fields: str) -> "Form":
        return self._replace(fields=self.fields | fields)

    def without(self, *names: str) -> "Form":
        return self._replace(fields={k: v for k, v in self.fields.items() if k not in names})

    @property
    def verdict(self) -> str:
        """Which button of a review was pressed: "accept" or "reject"."""
        if self.get("verdict") not in ("accept", "reject"):
            raise UsageError("the form has no verdict", "Choose Accept or Reject.")
        return self.get("verdict")

    @property
    def held(self) -> str:
        """The files as the value of the hidden field `held`, or "" if they are too large."""
        if not 0 < sum(len(name) + len(data) for name, data in self.files) <= MAX_HELD_BYTES:
            return ""
        return json.dumps([(name, base64.b64encode(data).decode()) for name, data in self.files])


Handler = Callable[[Request, ServerBackend, Form], Page | Response]


def endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    """Return an endpoint that gives `handler` only the forms of a person who is signed in."""

    async def endpoint(request: Request) -> Response:
        form, path = await read(request), pages.current_url(request)
        if not request.scope["caller"].admitted:
            return await pages.render(request, resend_page(path, form, 401), [])
        if not safety.is_form_token(request, form.get("csrf")):
            if form.problem:
                raise form.problem
            return await pages.render(request, resend_page(path, form, 403), [])
        return await pages.answer(
            request, lambda backend: handler(request, backend, form), slow=True
        )

    return endpoint


def resend_page(path: str, form: Form, status: int, problem: str | None = None) -> Page:
    """Return a page that keeps a form while its sender signs in, and then sends it to `path`."""
    fields = form.without("csrf").fields
    return Page(
        "resend",
        status,
        path=path,
        fields=fields,
        typed={label: fields[name] for name, label in _TYPED.items() if fields.get(name)},
        held=form.held,
        problem=problem,
    )


async def read(request: Request) -> Form:
    """Read a form that came from one of this site's pages. Its token is still to be checked."""
    safety.check_site(request)
    most = MAX_REQUEST_BYTES if request.scope["caller"].admitted else _STRANGERS_BYTES
    is_too_large = int(request.headers.get("content-length", "0")) > most
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        if is_too_large:
            raise _too_large(most)
        async with request.form(max_fields=_MAX_FIELDS) as sent:
            return Form(_fields(sent.multi_items()), [])
    body = _up_to(request, _HEAD_BYTES if is_too_large else most)
    # A browser sends one empty part for the chooser that was not used.
    parser = MultiPartParser(
        request.headers, body, max_files=MAX_FILES + 1, max_fields=_MAX_FIELDS, max_part_size=most
    )
    try:
        with anyio.fail_after(_HEAD_SECONDS if is_too_large else None):
            sent = await parser.parse()
    except (HTTPException, TimeoutError):
        return Form(_fields(parser.items), [], _too_large(most))
    except MultiPartException:
        return Form(_fields(parser.items), [], _malformed(parser.items))
    try:
        uploads = [one for one in sent.getlist("files") if isinstance(one, UploadFile)]
        chosen = [(one.filename, await one.read()) for one in uploads if one.filename]
        return Form(_fields(sent.multi_items()), chosen or _held_files(sent.get("held")))
    finally:
        await sent.close()


async def _up_to(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    async for chunk in request.stream():
        yield chunk
        most -= len(chunk)
        if most < 0:
            raise HTTPException(413)


def _fields(items: Iterable[tuple[str, object]]) -> dict[str, str]:
    return {k: text.unix_lines(v) for k, v in items if isinstance(v, str) and k != "held"}


def _held_files(held: object) -> list[Part]:
    try:
        pairs = json.loads(held) if isinstance(held, str) and held else []
        return [(str(name), base64.b64decode(data)) for name, data in pairs[: MAX_FILES + 1]]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise _malformed([]) from None


def _too_large(most: int) -> Error:
    return TooLarge(
        f"the form and its files are together over the limit of {most >> 20} MiB",
        "Leave out the largest files, or zip the folder.",
    )


def _malformed(items: list[tuple[str, str | UploadFile]]) -> Error:
    if len(items) > MAX_FILES:
        return UsageError(
            f"too many files were sent: the limit is {MAX_FILES:,}", "Zip the folder."
        )
    return UsageError("the form arrived damaged", "Send it again.")
