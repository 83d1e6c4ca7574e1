"""Requests to a team server. The token goes to its origin alone, so no redirect is followed."""

import http.client
import json
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode, urlsplit

from skillsync.git import transport
from skillsync.git.downloads import connection
from skillsync.git.failures import Overloaded, PushInDoubt, TimedOut, TokenRefused, Unreachable
from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.registry.remote import credentials, protocol
from skillsync.registry.remote.credentials import Credential
from skillsync.support import clock, formats, hosts, text
from skillsync.support.errors import Error, RemoteError
from skillsync.support.formats import Table

_MOST_BYTES = 1 << 30
_TOKEN = re.compile(r"[!-~]+")
_OPERATOR = "Tell whoever runs the server."


class NotAServer(RemoteError):
    """Something answered, but not as a team server does."""


class NoSuchRoute(RemoteError):
    """The server is of a release that does not know a request."""


class NeedsToken(TokenRefused):
    """The server wants a token, and none was given for it."""


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Client:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.url = source.server or source.location
        self._scheme = urlsplit(self.url).scheme
        self._is_private = hosts.is_secure_url(self.url)

    def check_is_server(self) -> None:
        """Raise RemoteError unless the address is a team server. No token is sent."""
        about = self.table(self._request("about", None, {}))
        if about.data.get("service") != protocol.ABOUT["service"]:
            raise self._not_a_server("it answered with something else")
        if about.data.get("protocol") != protocol.ABOUT["protocol"]:
            raise Error(
                f"{self.url} runs a release of skillsync that this one cannot talk to",
                "Please upgrade skillsync, here or on the server.",
            )

    def check_may_send_token(self) -> None:
        if not self._is_private:
            raise TokenRefused(
                f"{self.url} is plain HTTP, over which a token is never sent",
                "Use the server's HTTPS address.",
            )

    def ask(self, route: str, **question: Any) -> Table:
        """Ask something that changes nothing, and return the answer."""
        return self.table(self.read(route, question))

    def read(self, route: str, question: Mapping[str, Any]) -> Answer:
        return self._patiently(route, json.dumps(question).encode(), {})

    def get(self, route: str, query: Iterable[tuple[str, str]], unless: str | None) -> Answer:
        """Fetch something, `unless` it still has that version."""
        condition = {"If-None-Match": f'"{unless}"'} if unless else {}
        return self._patiently(f"{route}?{urlencode(list(query))}", None, condition)

    def wait_for_news(self, seen: str | None) -> tuple[str, str | None]:
        """Return the newest commit once that is not `seen`, or else after a while.

        It is '' for an empty registry. With it comes since when the server has been stale.
        """
        route = "tip" if seen is None else f"tip?{urlencode({'seen': seen})}"
        answer = self._request(route, None, self._authorization, held=protocol.HOLD_SECONDS)
        tip = seen if answer.status == 304 else protocol.object_id(self.table(answer), "tip")
        return tip or "", answer.headers.get(protocol.STALE_HEADER)

    def write(self, route: str, **change: Any) -> Table:
        """Ask for a change. If the answer is lost it is asked for again, which the server knows."""
        body = json.dumps(change).encode()
        if len(body) > protocol.MAX_REQUEST_BYTES:
            most = protocol.MAX_REQUEST_BYTES * 3 // 4 >> 20
            raise Error(
                f"the change is over the limit of {most} MiB that a team server takes at once",
                "Publish fewer skills at a time, or ask a colleague who has Git access.",
            )
        is_in_doubt = False
        for seconds in (0, *transport.RETRY_SECONDS):
            time.sleep(seconds)
            try:
                return self.table(self._request(route, body, self._authorization))
            except (Unreachable, TimedOut, Overloaded, NotAServer) as error:
                failure = error
                is_in_doubt = is_in_doubt or not isinstance(error, _NotSent)
        if is_in_doubt and not change.get("dry_run"):
            raise PushInDoubt.after(failure)
        raise failure

    def _patiently(self, route: str, body: bytes | None, headers: dict[str, str]) -> Answer:
        """Ask, and twice more if a proxy says that the server is busy or away."""
        sent = headers | self._authorization
        return transport.retrying(lambda: self._request(route, body, sent), Overloaded, _BadGateway)

    def _request(
        self, route: str, body: bytes | None, headers: Mapping[str, str], held: float = 0
    ) -> Answer:
        address = self.url.rstrip("/") + protocol.PREFIX + route.removesuffix("?")
        kind = {"Content-Type": "application/json"} if body else {}
        timeout = transport.patience(detached=True) + held
        try:
            request = urllib.request.Request(address, body, {**kind, **headers})
            with self._opener.open(request, timeout=timeout) as opened:
                if (opened.length or 0) > _MOST_BYTES:
                    raise self._not_a_server(f"its answer is over {_MOST_BYTES >> 30} GiB")
                data = opened.read(_MOST_BYTES if opened.length is None else None)
                answer = Answer(opened.status, opened.headers, data)
        except connection.FAILURES as error:
            raise _lost(connection.failure(self.url, error), error) from None
        if answer.status not in (200, 304):
            raise self._refusal(answer)
        return answer

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        settings = transport.web_settings(Source(self.url))
        # A proxy would see a token that is sent over plain HTTP, even to this machine.
        is_direct = self._scheme == "http" and self._is_private
        return connection.opener(settings | ({"http.proxy": ""} if is_direct else {}), self._scheme)

    @cached_property
    def _credential(self) -> Credential | None:
        """The token in the address, else the one given for it, else a Git credential helper's."""
        typed = unquote(self._source.user_info)
        if not typed and (given := credentials.find(self.url)):
            return given
        user, _, password = (typed or transport.stored_login(Source(self.url))).partition(":")
        return Credential(password or user) if password or user else None

    @property
    def _authorization(self) -> dict[str, str]:
        if self._credential is None:
            return {}
        self.check_may_send_token()
        if not _TOKEN.fullmatch(self._credential.token):
            raise TokenRefused(f"what was given for {self.url} is not a token", self._how_to_renew)
        return {"Authorization": f"Bearer {self._credential.token}"}

    def table(self, answer: Answer) -> Table:
        """Return an answer's JSON."""
        try:
            content, label = text.decode(answer.body), f"the answer of {self.url}"
            return formats.parse(content, label, _OPERATOR, numbered=False, syntax="json")
        except (ValueError, Error):
            raise self._not_a_server("its answer is not JSON") from None

    def _refusal(self, answer: Answer) -> Error:
        status = answer.status
        if status == 401:
            return self._token_refusal()
        if 300 <= status < 400:
            target = connection.shown(answer.headers.get("Location", "")).removeprefix("://")
            return self._not_a_server(f"it redirects to {target}, where no token follows")
        with suppress(Error):
            said = self.table(answer).table("error")
            kind = protocol.ERRORS.get(said.need("type", str))
            if kind:
                return kind(said.need("message", str), said.get("hint", str) or "")
            message = f"{self.url} says: {said.need('message', str)}"
            if status == 404:
                return NoSuchRoute(message, f"It may need an upgrade. {_OPERATOR}")
            return RemoteError(message, _OPERATOR)
        if status in (429, 503):
            return Overloaded(f"{self.url} is overloaded ({status})", "Try again in a minute.")
        if status == 413:
            return Error(f"a proxy in front of {self.url} takes no request so large", _OPERATOR)
        if status >= 500:
            return _BadGateway(f"cannot reach {self.url} (HTTP status {status})", "Try again.")
        return self._not_a_server(f"it answered with HTTP status {status}")

    def _token_refusal(self) -> TokenRefused:
        sent = self._credential
        if sent is None:
            self.check_may_send_token()
            return NeedsToken(f"{self.url} needs a token", self._how_to_renew)
        if sent.expires and sent.expires <= clock.now():
            cause = f"expired on {sent.expires[:10]}"
        else:
            cause = "was refused: it has been revoked, has expired or is mistyped"
        whose = f"the token in {credentials.VARIABLE}" if sent.in_variable else "your token"
        return TokenRefused(f"{whose} for {self.url} {cause}", self._how_to_renew)

    @property
    def _how_to_renew(self) -> str:
        added = config.load().registries.items()
        name = next((name for name, one in added if one.server == self.url), "NAME")
        return (
            f"Get one at {self.url}/tokens or from whoever runs the server, and run "
            f"`skillsync registry add {name} {self.url} --token-stdin`. In CI, put it in "
            f"{credentials.VARIABLE} and leave out the option."
        )

    def _not_a_server(self, cause: str) -> NotAServer:
        return NotAServer(
            f"{self.url} did not answer as a team server: {cause}",
            "Check the address, and any proxy in front of it.",
        )


class _BadGateway(Unreachable):
    """A proxy got no answer from the server."""


class _NotSent(Unreachable):
    """No connection was made, so the server has seen nothing of the request."""


def _lost(failure: RemoteError, cause: Exception) -> RemoteError:
    """Return a failure as one of a request that was never sent, or whose answer never came."""
    if isinstance(failure, TimedOut):
        return failure
    # urllib wraps only what goes wrong before the whole request is out.
    kind = _NotSent if isinstance(cause, urllib.error.URLError) else Unreachable
    return kind(failure.message, failure.hint)
