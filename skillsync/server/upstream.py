"""The service behind the gateway: where a request goes, and which headers go with it."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import httpx2

from skillsync.hosting import tokens
from skillsync.support.errors import Error, UsageError

Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding "
    b"upgrade".split()
)
_CREDENTIALS = (b"authorization", b"x-api-key", b"api-key")
_NOT_SENT = frozenset((b"host", b"content-length", b"expect", b"cookie"))
# A model may think for minutes before its first byte.
_TIMEOUT = httpx2.Timeout(None, connect=15)
_LEARNING_SECONDS = 120


class Upstream:
    def __init__(self, url: str, key_variable: str | None) -> None:
        try:
            base = httpx2.URL(url)
        except httpx2.InvalidURL:
            base = httpx2.URL()
        if base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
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
        self._prefix = base.raw_path.rstrip(b"/").removesuffix(b"/v1")
        self.client = httpx2.AsyncClient(limits=httpx2.Limits(max_keepalive_connections=100))

    def request(self, method: str, target: bytes, headers: Headers, body: bytes) -> httpx2.Request:
        """`target` is the path and query as they came. Raises ValueError if it leaves /v1/."""
        segments = re.split(r"[/\\]", unquote(target.partition(b"?")[0]))
        if ".." in segments or not target.startswith(b"/v1/"):
            raise ValueError("the path must stay under /v1/")
        if tokens.PREFIX in unquote(target):
            raise ValueError("send the token in a header, never in the URL")
        extensions = {"target": self._prefix + target, "timeout": _TIMEOUT.as_dict()}
        url = self._base.copy_with(raw_path=self._prefix + target)
        return httpx2.Request(method, url, headers=headers, content=body, extensions=extensions)

    def headers(self, received: Headers, *, anthropic: bool) -> Headers:
        """Our tokens, cookies and own headers stay here. A configured key replaces the caller's."""
        sent = [
            (name, value)
            for name, value in end_to_end(received)
            if name not in _NOT_SENT
            and not name.startswith(b"x-skillsync-")
            and tokens.PREFIX.encode() not in value
            and not (self._key and name in _CREDENTIALS)
        ]
        if self._key and (anthropic or any(name == b"anthropic-version" for name, _ in received)):
            sent.append((b"x-api-key", self._key.encode()))
        elif self._key:
            sent.append((b"authorization", f"Bearer {self._key}".encode()))
        return sent

    def post(self, path: str, request: dict[str, Any], credentials: Mapping[str, str]) -> bytes:
        """For learning, from a thread."""
        url = self._base.copy_with(raw_path=self._prefix + path.encode())
        try:
            response = httpx2.post(
                url, json=request, headers=credentials, timeout=_LEARNING_SECONDS
            )
        except (httpx2.HTTPError, ValueError) as error:
            raise Error(f"the upstream did not answer ({type(error).__name__})") from None
        if not response.is_success:
            raise Error(f"the upstream answered {response.status_code}; check --learn-model")
        return response.content


def credentials(sent: Headers) -> dict[str, str]:
    wanted = (*_CREDENTIALS, b"anthropic-version", b"openai-organization", b"openai-project")
    return {name.decode(): value.decode("latin-1") for name, value in sent if name in wanted}


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    listed = (value.lower().split(b",") for name, value in lowered if name == b"connection")
    local = _HOP_BY_HOP.union(name.strip() for names in listed for name in names)
    return [(name, value) for name, value in lowered if name not in local]
