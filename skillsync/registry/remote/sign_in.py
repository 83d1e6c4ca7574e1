"""Finding out who a token is for, and which repository a team server stands for."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry.remote import credentials
from skillsync.registry.remote.client import Client, NeedsToken
from skillsync.registry.remote.credentials import Credential
from skillsync.support import events
from skillsync.support.errors import AccessDenied, Error


class Account(NamedTuple):
    person: str
    """As `Name <email>`."""
    served: Source
    """The repository, as colleagues with Git know it."""
    credential: Credential | None = None
    """A token that has just been given, and is still to be saved."""


def account(source: Source) -> Account:
    """Ask a server whom it takes this user for."""
    return _ask(source)[0]


def sign_in(source: Source, token: str | None, *, may_use_variable: bool) -> Account:
    """Check the token that was given, or else one that is known, or else ask the person for one."""
    url = source.server or source.location
    source = replace(source, server=url)
    given = None if token is None else Credential(token)
    given = given or (credentials.from_variable(url) if may_use_variable else None)
    if given:
        return _with(source, given)
    try:
        return account(source)
    except AccessDenied as refusal:
        if not events.listener().interactive:
            raise
        Client(source).check_may_send_token()
        if not isinstance(refusal, NeedsToken):
            events.warn(refusal.message)
    return _with(source, Credential(events.listener().secret(f"Your token for {url}").strip()))


def _with(source: Source, credential: Credential) -> Account:
    credentials.lend(source.server, credential)
    found, expires = _ask(replace(source, user_info=""))
    return found._replace(credential=credential._replace(expires=expires))


def _ask(source: Source) -> tuple[Account, str | None]:
    """Return the user's account, and when their token expires."""
    answer = Client(source).ask("me")
    try:
        served = source_syntax.parse(answer.need("repository", str), Path("/"))
    except Error:
        raise answer.wrong("repository", "is not the address of a repository") from None
    return Account(answer.need("person", str), served), answer.get("expires", str)
