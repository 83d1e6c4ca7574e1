"""Downloading over HTTP, with the user's Git settings for proxies, certificates and passwords."""

import base64
import http.client
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from skillsync.git import failures, process, transport
from skillsync.git.downloads import connection, unpack
from skillsync.git.source import Source
from skillsync.support import events
from skillsync.support.errors import AccessDenied, BadSkill, RemoteError

_MOST_REDIRECTS = 10
_CHUNK_BYTES = 1 << 18
_URL_PUNCTUATION = "%/:?=&;,+@!$'()*[]~"
_CREDENTIALS = (
    "Give its password or token to a Git credential helper. If it is a signed link, name a "
    "fresh one with --from."
)


class Missing(RemoteError):
    """The host answered, but has nothing at that address that may be downloaded."""


class Download(NamedTuple):
    data: bytes | None
    """None says that it still has the ETag that was given."""
    url: str
    """Where the redirects led. It may be signed, so it is never shown or stored."""
    etag: str


class Client:
    """Downloads for one source. Its credentials go to that source's origin, and to no other."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._authorization = _basic(unquote(source.user_info)) if source.user_info else ""
        self._opener = cache(partial(connection.opener, transport.web_settings(source)))

    def get(self, url: str, most: int, etag: str = "") -> Download:
        """Download at most `most` bytes. Raise BadSkill if there are more, or else RemoteError."""
        too_large = BadSkill(f"the download is over the limit of {most >> 20} MiB", unpack.SMALLER)
        with self._answer(url, etag) as answer:
            if answer.status == 304:
                return Download(None, answer.url, etag)
            declared, data = answer.length or 0, bytearray()
            if declared > most:
                raise too_large
            report = events.listener().progress
            try:
                while chunk := answer.read(_CHUNK_BYTES):
                    data += chunk
                    if len(data) > most:
                        raise too_large
                    report("Downloading", len(data), declared)
            finally:
                report("", 0, 0)
            if len(data) < declared:
                raise http.client.IncompleteRead(b"")
            return Download(bytes(data), answer.url, answer.headers.get("ETag", ""))

    def peek(self, url: str) -> bytes:
        """Return the first bytes of a download."""
        with self._answer(url, "") as answer:
            return answer.read(512)

    @contextmanager
    def _answer(self, url: str, etag: str) -> Iterator[http.client.HTTPResponse]:
        """Yield a successful answer, and name the cause of any failure, in the block too."""
        shown = connection.shown(url)
        try:
            with self._follow(url, etag) as answer:
                if answer.status != 200 and not (etag and answer.status == 304):
                    raise _refusal(shown, answer.status)
                yield answer
        except connection.FAILURES as error:
            raise connection.failure(shown, error) from None

    def _follow(self, url: str, etag: str) -> http.client.HTTPResponse:
        """Return the answer at the end of any redirects."""
        first, previous = connection.shown(url), self._source.location
        for _ in range(_MOST_REDIRECTS):
            scheme = urlsplit(url).scheme
            if scheme not in ("https", urlsplit(previous).scheme):
                raise Missing(
                    f"{self._source.label} leads to {connection.shown(url)}, which is not HTTPS",
                    "Ask its owners to serve everything over HTTPS.",
                )
            answer = self._authorized(url, etag)
            target = answer.headers.get("Location")
            if not (target and answer.status in (301, 302, 303, 307, 308)):
                return answer
            answer.close()
            previous, url = url, urljoin(url, quote(target, _URL_PUNCTUATION + "#", "latin-1"))
        raise Missing(f"{first} redirects without end", "Check the address in a browser.")

    def _authorized(self, url: str, etag: str) -> http.client.HTTPResponse:
        """Ask once, and again if the source's host challenges and there is a password for it."""
        headers = {"If-None-Match": etag} if etag else {}
        if connection.origin(url) != connection.origin(self._source.location):
            return self._send(url, headers)
        sent = self._authorization
        answer = self._send(url, headers | ({"Authorization": sent} if sent else {}))
        if answer.status != 401 or not self._login:
            return answer
        if answer.headers.get("WWW-Authenticate", "").lower().startswith("bearer"):
            user, _, password = self._login.partition(":")
            self._authorization = f"Bearer {password or user}"
        else:
            self._authorization = _basic(self._login)
        if self._authorization == sent:
            return answer
        answer.close()
        return self._send(url, headers | {"Authorization": self._authorization})

    @cached_property
    def _login(self) -> str:
        """`USER:PASSWORD`, from the address or else from Git's credential helpers."""
        source = self._source
        if ":" in source.user_info:
            return unquote(source.user_info)
        return transport.stored_login(source) or unquote(source.user_info)

    def _send(self, url: str, headers: dict[str, str]) -> http.client.HTTPResponse:
        parts = urlsplit(url)
        address = parts._replace(
            netloc=parts.netloc.rpartition("@")[2],
            path=quote(parts.path, _URL_PUNCTUATION),
            query=quote(parts.query, _URL_PUNCTUATION),
            fragment="",
        )
        request = urllib.request.Request(address.geturl(), None, headers)
        answer: http.client.HTTPResponse = self._opener(parts.scheme).open(
            request, timeout=transport.patience(detached=True)
        )
        return answer


def is_rerouted(source: Source) -> bool:
    """Return whether the user's `insteadOf` sends Git elsewhere, which a download would bypass."""
    rules = process.user_settings(r"^url\..*insteadof$")
    return source.location.startswith(tuple(prefix for _, prefix in rules))


def _basic(login: str) -> str:
    return f"Basic {base64.b64encode((login if ':' in login else f'{login}:').encode()).decode()}"


def _refusal(shown: str, status: int) -> RemoteError:
    if status in (401, 403):
        return AccessDenied(f"{shown} needs credentials, or refuses yours ({status})", _CREDENTIALS)
    if status in (429, 503):
        return failures.Overloaded(
            f"{shown} is overloaded, or is limiting requests ({status})", "Try again in a minute."
        )
    if status in (404, 410):
        return Missing(f"there is nothing at {shown} ({status})", "Check the address.")
    return RemoteError(
        f"{shown} answered with HTTP status {status}", "Check the address, or try again later."
    )
