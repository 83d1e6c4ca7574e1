"""Connecting over HTTP, with the user's Git settings for proxies and certificates."""

import http.client
import os
import ssl
import urllib.request
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillsync.git import failures
from skillsync.support.errors import RemoteError

FAILURES = (OSError, http.client.HTTPException, ValueError)
"""What a request can raise, for `failure` to explain."""
_PORTS = {"http": 80, "https": 443}
_NETWORK = "Check the network. Commands that only read can use the cache, with --offline."


def opener(settings: Mapping[str, str], scheme: str) -> urllib.request.OpenerDirector:
    """Return an opener that knows only this scheme, and leaves redirects and errors to us."""
    made, proxy = urllib.request.OpenerDirector(), settings.get("http.proxy")
    made.addheaders = [("User-Agent", "skillsync")]
    proxies = None if proxy is None else {scheme: proxy} if proxy else {}
    made.add_handler(urllib.request.ProxyHandler(proxies))
    made.add_handler(urllib.request.UnknownHandler())
    made.add_handler(urllib.request.HTTPHandler())
    if scheme == "https":  # loading the certificates is slow
        context = ssl.create_default_context()
        if own := os.environ.get("GIT_SSL_CAINFO") or settings.get("http.sslcainfo"):
            context.load_verify_locations(os.path.expanduser(own))
        made.add_handler(urllib.request.HTTPSHandler(context=context))
    return made


def origin(url: str) -> str:
    """Return a URL's scheme, host and port, spelt one way."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}:{parts.port or _PORTS.get(parts.scheme)}"


def shown(url: str) -> str:
    """Return a URL without its user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def failure(address: str, error: Exception) -> RemoteError:
    """Return the error for a failed connection. Python's own words may quote a signed URL."""
    reason = getattr(error, "reason", None)
    cause = reason if isinstance(reason, Exception) else error
    if isinstance(cause, TimeoutError):
        return failures.TimedOut(
            f"{address} timed out without an answer",
            "Check the network, or raise SKILLSYNC_TIMEOUT.",
        )
    if isinstance(cause, ssl.SSLCertVerificationError):
        return RemoteError(
            f"the TLS certificate of {address} is not trusted ({cause.verify_message})",
            "If your company has its own authority, name its file in Git's http.sslCAInfo.",
        )
    if isinstance(cause, http.client.IncompleteRead):
        return RemoteError(f"the download of {address} was cut short", "Try again.")
    said = getattr(cause, "strerror", None) or type(cause).__name__
    return failures.Unreachable(f"cannot reach {address} ({said})", _NETWORK)
