"""Who may sign in through the identity provider, and their sessions.

A session is a short-lived entry in the tokens file, so every replica knows it, and whatever
revokes a person's tokens ends their sessions too.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from skillsync.hosting import tokens
from skillsync.hosting.tokens import Token
from skillsync.registry.roles.roles import Roles, is_email, matches_nobody
from skillsync.support.errors import Error, RemoteError

SECONDS = 12 * 3600
MAX_SESSIONS = 10
_MAX_NAME_LENGTH = 100
_MAX_EMAIL_LENGTH = 254


class ProviderUnreachable(RemoteError):
    """The identity provider did not answer."""


class NotAdmitted(Error):
    """The server knows who is asking, and does not let them in or do this."""


class Identity(NamedTuple):
    """What the provider says of a person. They may have chosen the text themselves."""

    email: str
    is_verified: bool
    name: str


class Admission(NamedTuple):
    """Who may sign in: the people of some email domains, and those to whom a grant is made.

    A grant to `everyone` admits nobody, since at a public provider everyone has a verified email.
    """

    domains: Collection[str]
    roles: Roles

    def check(self, email: str) -> None:
        """Raise unless the owner of this address, which is in lower case, may sign in."""
        is_named = any(email in self.roles.people(grant.who) for grant in self.roles.grants)
        if not is_named and email.partition("@")[2] not in self.domains:
            raise NotAdmitted(
                f"this server does not admit {email}",
                "Sign in with your work account, or ask an owner of the registry for a role.",
            )


def start(path: Path, identity: Identity, admission: Admission) -> str:
    """Add a session for a person who may sign in, and return its secret.

    Their oldest session ends if they would have too many.
    """
    email = _verified_email(identity)
    admission.check(email)
    name = " ".join(tokens.as_author_name(identity.name[:_MAX_NAME_LENGTH]).split())
    name = name or tokens.as_author_name(email.partition("@")[0]) or email
    session, secret = tokens.generate(email, name, f"{SECONDS}s")
    with tokens.editing(path) as file:
        file.add(session._replace(session=True), secret)
        theirs = [one for one in file.tokens if one.session and one.email == email]
        file.remove(theirs[:-MAX_SESSIONS])
    return secret


def end(path: Path, token: Token | None) -> None:
    """End a session. Any other token is left alone, since its holder may use it elsewhere."""
    if token and token.session:
        with tokens.editing(path) as file:
            file.remove([token])


def _verified_email(identity: Identity) -> str:
    """Return the person's address in lower case, or raise if roles cannot rest on it."""
    email = identity.email
    # Beyond ASCII, lower case can make one address into another: the Kelvin sign becomes `k`.
    is_plain = email.isascii() and len(email) <= _MAX_EMAIL_LENGTH
    if not is_plain or not is_email(email) or matches_nobody(email):
        raise NotAdmitted(
            "your account has no email address that this server can use",
            "Add a plain ASCII address to the account, and sign in again.",
        )
    if not identity.is_verified:
        raise NotAdmitted(
            f"the identity provider does not say that {email} is verified",
            "Verify the address there, and sign in again.",
        )
    return email.lower()
