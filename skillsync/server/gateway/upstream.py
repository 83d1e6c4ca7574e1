"""The service behind the gateway: where a request goes, and which headers go with it."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote

import httpx2

from skillsync.hosting import tokens
from skillsync.support.errors import Error, UsageError

Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding "
    b"upgrade".split()
)
_CREDENTIALS = (b"authorization", b"x-api-key", b"api-key")
# With one of these, a request that may use the server's key could turn into one that may not.
_METHOD_OVERRIDES = (b"x-http-method-override", b"x-http-method", b"x-method-override")
_NOT_SENT = frozenset((b"host", b"content-length", b"expect", b"cookie"))
# The first two are this server's own, and the rest would bind the catalogue's origin.
_NOT_RETURNED = frozenset(b"date server set-cookie alt-svc strict-transport-security".split())
_SECRET_NAME = re.compile("key|token|authorization|secret|password", re.IGNORECASE)
_VERSION = re.compile(rb"/v\d+(?:alpha|beta)?\d*(?:/|$)")
# A model may think for minutes before its first byte.
_TIMEOUT = httpx2.Timeout(None, connect=15)
# Many servers close an idle connection after 5 s, and a request that crosses with that is lost.
_LIMITS = httpx2.Limits(max_keepalive_connections=100, keepalive_expiry=4)
_LEARNING_SECONDS, _LEARNING_BYTES = 600, 1 << 20


class Upstream:
    def __init__(self, url: str, key_variable: str | None) -> None:
        try:
            base = httpx2.URL(url)
        except httpx2.InvalidURL:
            base = httpx2.URL()
        is_address = re.fullmatch(rb"[\w.:-]+", base.raw_host) and (base.port or 0) < 1 << 16
        if base.scheme not in ("http", "https") or not is_address or base.userinfo or base.query:
            raise UsageError(
                "--upstream must be an http or https URL, without credentials or a query",
                "Give one such as https://api.openai.com, and its key with --upstream-key-env.",
            )
        self._key = os.environ.get(key_variable, "").strip() if key_variable else None
        if self._key is not None and not re.fullmatch("[!-~]+", self._key):
            raise Error(
                "the variable that --upstream-key-env names holds no key", "Export it first."
            )
        self._base = base
        self._path = base.raw_path.rstrip(b"/?")
        try:
            self.client = httpx2.AsyncClient(limits=_LIMITS)
        except (ImportError, ValueError, httpx2.InvalidURL):  # its text may hold a password
            raise Error(
                "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used for --upstream",
                "Give an http or https one, or unset it. For SOCKS, install the socksio package.",
            ) from None

    @property
    def has_key(self) -> bool:
        """Whether requests go with the server's own key, rather than with the caller's."""
        return self._key is not None

    def request(self, method: str, target: bytes, headers: Headers, body: bytes) -> httpx2.Request:
        """Build the request for a raw path and query. Raises ValueError if that leaves /v1/."""
        segments = re.split(r"[/\\]", unquote(target.partition(b"?")[0]))
        if ".." in segments or not target.startswith(b"/v1/"):
            raise ValueError("the path must stay under /v1/")
        if tokens.PREFIX in unquote(target):
            raise ValueError("send the token in a header, never in the URL")
        # In a URL it would be parsed, which is slow, and spelled anew.
        more = {"target": self._upstream_path(target), "timeout": _TIMEOUT.as_dict()}
        return httpx2.Request(method, self._base, headers=headers, content=body, extensions=more)

    def headers(self, received: Headers, *, anthropic: bool) -> Headers:
        """Return the headers to forward: none of ours, and any configured key for the caller's."""
        sent = [
            (name, value)
            for name, value in _end_to_end(received)
            if name not in _NOT_SENT
            and tokens.PREFIX.encode() not in name + value
            and not (self._key and name in _CREDENTIALS + _METHOD_OVERRIDES)
        ]
        if self._key:
            # Services differ in the header that they read, and a client made for one knows which.
            names = {name for name, _ in received}
            usual = b"x-api-key" if anthropic or b"anthropic-version" in names else b"authorization"
            for name in [name for name in _CREDENTIALS if name in names] or [usual]:
                scheme = "Bearer " if name == b"authorization" else ""
                sent.append((name, f"{scheme}{self._key}".encode()))
        return sent

    def post(self, path: str, request: dict[str, Any], credentials: Mapping[str, str]) -> bytes:
        """Send a request for learning and return the answer. It blocks, so use a thread."""
        url = self._base.copy_with(raw_path=self._upstream_path(path.encode()))
        body, deadline = b"", time.monotonic() + _LEARNING_SECONDS
        client = self._sync_client
        client.cookies.clear()  # the last lesson may have been another caller's
        try:
            with client.stream("POST", url, json=request, headers=credentials) as response:
                if not response.is_success:
                    raise Error(
                        f"the upstream answered {response.status_code}", "Check --learn-model."
                    )
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _LEARNING_BYTES or time.monotonic() > deadline:
                        raise Error("the upstream's answer does not end", "Check --learn-model.")
        except (httpx2.HTTPError, ValueError) as error:
            raise Error(f"the upstream did not answer ({type(error).__name__})") from None
        return body

    @cached_property
    def _sync_client(self) -> httpx2.Client:
        """One client for all lessons, since loading the certificates takes tens of ms."""
        once = httpx2.Limits(max_keepalive_connections=0)
        return httpx2.Client(limits=once, timeout=_LEARNING_SECONDS)

    def _upstream_path(self, target: bytes) -> bytes:
        """Join `target` to the base URL, which has a version for OpenAI but none for Anthropic."""
        if _VERSION.search(self._path) and not target.startswith(b"/v1/messages"):
            return self._path + target.removeprefix(b"/v1")
        return self._path.removesuffix(b"/v1") + target


def response_headers(response: httpx2.Response, received: Headers) -> Headers:
    """Return the upstream's headers that go on to the caller, who sent `received`."""
    # A client that follows a redirect to another host drops `Authorization`, but not `x-api-key`.
    exposed = any(n != b"authorization" and tokens.PREFIX.encode() in v for n, v in received)
    withheld = _NOT_RETURNED | {b"location"} if exposed else _NOT_RETURNED
    passed = [header for header in _end_to_end(response.headers.raw) if header[0] not in withheld]
    return [*passed, (b"content-security-policy", b"sandbox")]


def credentials(sent: Headers) -> dict[str, str]:
    wanted = (*_CREDENTIALS, b"anthropic-version", b"openai-organization", b"openai-project")
    return {name.decode(): value.decode("latin-1") for name, value in sent if name in wanted}


def keys_in(headers: Headers, query: bytes) -> frozenset[str]:
    """Return the values of the headers and query parameters that are named like credentials."""
    pairs = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
    pairs += parse_qsl(query.decode("latin-1"))
    # The last word, since a scheme such as `Bearer` may come before it.
    return frozenset(value.rpartition(" ")[2] for name, value in pairs if _SECRET_NAME.search(name))


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    listed = (value.lower().split(b",") for name, value in lowered if name == b"connection")
    local = _HOP_BY_HOP.union(name.strip() for names in listed for name in names)
    return [h for h in lowered if h[0] not in local and not h[0].startswith(b"x-skillsync-")]
