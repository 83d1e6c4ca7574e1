"""What every request passes first: Host, Origin, size and token; and the request log."""

import ipaddress
import re
import socket
import time
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skillsync.hosting.fork_watch import ForkWatch
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.tokens import PREFIX, Keyring, Token
from skillsync.registry.remote import protocol
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.server.settings import Settings
from skillsync.support.errors import Failure
from skillsync.support.hosts import is_loopback

HEALTH = "/healthz"
COOKIE = "skillsync_token"
_API_PATHS = ("/mcp", "/v1/", protocol.PREFIX)
_ABOUT = f"{protocol.PREFIX}about"
_ROUTINE = ((HEALTH, 200), (f"{protocol.PREFIX}tip", 304))
"""The answers that would fill the log."""
_SECRET = re.compile(f"({PREFIX})[^/]*")
_PAGE = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
    "<title>That did not work</title><main><h1>That did not work</h1>"
    "<p>{}. If that is unexpected, tell whoever runs it, and then reload this page.</main>"
)
_TOO_LARGE = f"the request is over the limit of {MAX_REQUEST_BYTES >> 20} MiB"


class Caller(NamedTuple):
    """Who sent a request. It is in the request's scope, as `caller`."""

    token: Token | None
    secret: str | None
    admitted: bool
    """False when tokens are required and this is none. Only the web pages see that."""


class Site(NamedTuple):
    """What all requests share. It is in each one's scope, as `site`."""

    settings: Settings
    keyring: Keyring
    agents: AgentCache
    forks: ForkWatch

    def backend(self, token: Token | None) -> ServerBackend:
        person, agent = (token.author, token.agent) if token else (None, None)
        return ServerBackend(self.agents, person, agent, read_only=self.settings.read_only)


def backend_for(request: HTTPConnection) -> ServerBackend:
    caller: Caller = request.scope["caller"]
    site: Site = request.scope["site"]
    if not caller.admitted:
        raise HTTPException(401)
    return site.backend(caller.token)


def error_response(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": 'Bearer realm="skillsync"'} if status == 401 else None
    body = {"type": "error", "error": {"type": "skillsync_error", "message": message}}
    return JSONResponse(body, status, headers)


def is_page(path: str) -> bool:
    """Return whether a person in a browser reads what is at a path, rather than a program."""
    return not path.startswith(_API_PATHS) and "/.well-known/" not in path


class AccessMiddleware:
    def __init__(self, app: ASGIApp, site: Site, log: Callable[[str], None]) -> None:
        self._app = app
        self._site = site
        self._log = log
        self._is_local = is_loopback(site.settings.host)
        own = () if self._is_local else (site.settings.host, socket.gethostname())
        self._names = {name.lower() for name in (*site.settings.names, *own)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.monotonic(), 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        scope["site"] = self._site
        try:
            app = self._refuse(scope) or self._app
            await app(scope, _with_size_limit(receive), send_noting_status)
        finally:
            if (scope["path"], status) not in _ROUTINE:
                self._log(_log_line(scope, status, time.monotonic() - started))

    def _refuse(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if scope["path"] == HEALTH:  # a load balancer asks by any name
            return None
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if not self._is_ours(_hostname(f"//{host}")):
            self._log(f"{host[:100]!r} is not one of this server's names; see `--allow-host`")
            return _refusal(scope, 421, "this server does not go by that name")
        if origin and origin.partition("://")[2] != host and _hostname(origin) not in self._names:
            return _refusal(scope, 403, "pages of another origin may not call this server")
        length = headers.get("content-length", "0")
        is_api = scope["path"].startswith(_API_PATHS)
        # A page refuses a large form by itself, so that it can keep what was typed.
        if not length.isdigit() or len(length) > 12 or (is_api and int(length) > MAX_REQUEST_BYTES):
            return _refusal(scope, 413, _TOO_LARGE)
        try:
            caller = scope["caller"] = self._caller(scope, headers, is_api)
        except (Failure, OSError) as error:
            self._log(f"nobody is admitted: {error}")
            return _refusal(scope, 503, "the server cannot read its tokens")
        if is_api and not caller.admitted and scope["path"] != _ABOUT:
            return error_response(401, "send a valid token, as `Authorization: Bearer TOKEN`")
        return None

    def _is_ours(self, name: str) -> bool:
        """Return whether a Host is allowed. DNS rebinding needs a name, so an address is safe."""
        if name in self._names or is_loopback(name):
            return True
        try:
            return bool(ipaddress.ip_address(name)) and not self._is_local
        except ValueError:
            return False

    def _caller(self, scope: Scope, headers: Headers, is_api: bool) -> Caller:
        keyring = self._site.keyring
        if not keyring.required:
            return Caller(None, None, True)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if not secret.startswith(PREFIX):  # the other header may hold an upstream's key
            secret = headers.get("x-api-key", secret)
        if not secret and not is_api:
            secret = HTTPConnection(scope).cookies.get(COOKIE, "")
        token = keyring.holder(secret)
        return Caller(token, secret if token else None, token is not None)


def _refusal(scope: Scope, status: int, message: str) -> Response:
    """Refuse a request in one of this module's own messages, which need no escaping."""
    if is_page(scope["path"]):
        return HTMLResponse(_PAGE.format(message[0].upper() + message[1:]), status)
    return error_response(status, message)


def _hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
        return "" if parts.username is not None or parts.path else parts.hostname or ""
    except ValueError:
        return ""


def _with_size_limit(receive: Receive) -> Receive:
    """Wrap `receive` to refuse a body over the limit. A chunked one declares no length."""
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted


def _log_line(scope: Scope, status: int, seconds: float) -> str:
    """Describe a request, without any token or the query, which can hold a task's text."""
    caller: Caller | None = scope.get("caller")
    who = caller.token.email if caller and caller.token else "-"
    path = quote(_SECRET.sub(r"\1...", scope["path"])[:200], "/@:", errors="replace")
    address = (scope.get("client") or "-")[0]
    line = f"{address} {who} {scope['method']} {path} {status or '-'} {seconds * 1000:.0f}ms"
    return f"{line} {scope['tool']}" if "tool" in scope else line
