"""The OpenID Connect client: the authorization code flow, which Authlib runs and validates.

Each step reads the provider's metadata and keys afresh. Nothing is kept between requests, so a
replica needs no provider to start, and follows a change of keys at once.
"""

import hmac
import secrets
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

import anyio
import httpx2
from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App

from skillsync.hosting.accounts.sessions import Identity, ProviderUnreachable
from skillsync.server.settings import OidcSettings
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.support.hosts import is_secure_url

_TIMEOUT_SECONDS = 15
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
_TRY_AGAIN = "Sign in again. If it keeps failing, tell whoever runs this server: its log says why."


class Attempt(NamedTuple):
    """One try at signing in. Its three values come from a secret that only the browser keeps."""

    secret: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(secrets.token_hex(32))

    @property
    def state(self) -> str:
        return self._derive(b"state")

    @property
    def nonce(self) -> str:
        return self._derive(b"nonce")

    @property
    def code_verifier(self) -> str:
        return self._derive(b"code verifier")

    def _derive(self, purpose: bytes) -> str:
        return hmac.new(self.secret.encode(errors="replace"), purpose, "sha256").hexdigest()


async def authorization_url(settings: OidcSettings, redirect_uri: str, attempt: Attempt) -> str:
    """Return the address of the provider's page on which the person signs in."""
    async with _client(settings) as client:
        made = await client.create_authorization_url(
            redirect_uri,
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.code_verifier,
        )
        return str(made["url"])


async def identify(
    settings: OidcSettings, redirect_uri: str, attempt: Attempt, answer: Mapping[str, str]
) -> Identity:
    """Return who signed in, given the query with which the provider sent the browser back."""
    state = answer.get("state", "").encode(errors="replace")
    if not attempt.secret or not hmac.compare_digest(state, attempt.state.encode()):
        raise Error("that sign-in has expired, or began in another browser", "Sign in again.")
    if "code" not in answer:
        _log(f"the provider answered {answer.get('error')}: {answer.get('error_description')}")
        raise Error("the identity provider did not sign you in", _TRY_AGAIN)
    async with _client(settings) as client:
        token = await client.fetch_access_token(
            redirect_uri, code=answer["code"], code_verifier=attempt.code_verifier
        )
        claims = await client.parse_id_token(token, attempt.nonce)
        if claims is None:
            raise ValueError("the provider sent no ID token")
        lacks_email = "email" not in claims or "email_verified" not in claims
        if lacks_email and "userinfo_endpoint" in client.server_metadata:
            token["userinfo"] = claims  # Authlib holds the answer to this `sub`
            claims = await client.userinfo(token=token)
        is_verified = claims.get("email_verified") is True
        return Identity(_text(claims, "email"), is_verified, _text(claims, "name"))


@asynccontextmanager
async def _client(settings: OidcSettings) -> AsyncIterator[StarletteOAuth2App]:
    """Yield a client that has found the provider. A failure is logged, and raised as an `Error`."""
    client = OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret,
        server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "timeout": _TIMEOUT_SECONDS,
            "verify": _tls_context(),
        },
    )
    try:
        with anyio.fail_after(_TIMEOUT_SECONDS):
            metadata = await client.load_server_metadata()
            for name in _ENDPOINTS:
                if name in metadata and not is_secure_url(metadata[name]):
                    raise ValueError(f"the provider's {name} is not an https URL")
            yield client
    except (httpx2.HTTPError, TimeoutError) as error:
        _log(f"{settings.issuer} did not answer: {type(error).__name__}: {error}")
        raise ProviderUnreachable(
            "the identity provider did not answer",
            "Try again in a few minutes. Tokens that you already have still work.",
        ) from None
    except Exception as error:  # noqa: BLE001 - a malformed answer can make Authlib raise anything
        _log(f"{type(error).__name__}: {error}")
        raise Error("the identity provider's answer could not be accepted", _TRY_AGAIN) from None


@cache
def _tls_context() -> ssl.SSLContext:
    """Load the trusted certificates once. Authlib would do so for each request, on the loop."""
    return httpx2.create_ssl_context()


def _text(claims: Mapping[str, Any], name: str) -> str:
    value = claims.get(name)
    return value if isinstance(value, str) else ""


def _log(cause: str) -> None:
    """Tell the operator why a sign-in failed. Others wrote part of it, so it is quoted."""
    events.warn(f"a sign-in failed: {cause[:400]!r}")
