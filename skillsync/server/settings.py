"""How a team server was asked to run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from skillsync.support.errors import UsageError
from skillsync.support.hosts import is_secure_url

CLIENT_SECRET_VARIABLE = "SKILLSYNC_OIDC_CLIENT_SECRET"


@dataclass(frozen=True, kw_only=True)
class OidcSettings:
    """How people sign in through an OpenID Connect provider."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    domains: Sequence[str]
    """The email domains whose people may sign in, in lower case."""
    public_url: str
    """Where browsers reach this server, without a final slash. No request can change it."""

    def __post_init__(self) -> None:
        if not is_secure_url(self.issuer) or set(self.issuer) & set("?#"):
            raise UsageError(
                "--oidc-issuer must be an https URL, without credentials or a query",
                "Give the issuer that your provider names, such as https://login.example.com.",
            )
        if not is_secure_url(self.public_url) or not re.fullmatch(
            r"\w+://[^/?#]+", self.public_url
        ):
            raise UsageError(
                "--public-url must be an https URL, without credentials or a path",
                "Give the address that people open, such as https://skills.example.com.",
            )
        for domain in self.domains:
            if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", domain):
                raise UsageError(
                    f"{domain!r} is not an email domain",
                    "Give one such as example.com, and repeat --oidc-domain for each other one.",
                )
        if not self.client_secret:
            raise UsageError(
                f"{CLIENT_SECRET_VARIABLE} is not set",
                "Export it, with the client secret that your provider gave you.",
            )

    @property
    def public_host(self) -> str:
        return urlsplit(self.public_url).hostname or ""


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str
    port: int
    registry: str | None
    tokens: Path | None
    names: Sequence[str]
    """The host names by which clients may reach it."""
    interval: float | None
    read_only: bool
    agent_tools: bool
    upstream: str | None
    upstream_key_env: str | None
    learn_model: str | None
    learn_every: int
    oidc: OidcSettings | None
