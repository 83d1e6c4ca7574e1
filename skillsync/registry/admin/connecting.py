"""Finding out how an address that is being added is reached, and signing in to a team server."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillsync.git.failures import TokenRefused
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.read import unversioned
from skillsync.registry.read.pool import Pool
from skillsync.registry.remote import credentials, sign_in
from skillsync.registry.remote.client import Client
from skillsync.registry.remote.credentials import Credential
from skillsync.support import events, files
from skillsync.support.errors import UsageError


class Connection(NamedTuple):
    source: Source
    served: Source
    """All that its team server serves, of which `source` may be one folder. Else, `source`."""
    pool: Pool
    """One that reaches the source in that way, whatever the config says so far."""
    credential: Credential | None = None

    def remember(self) -> None:
        """Save a new token, and drop what Git fetched earlier, which hides no folder."""
        if self.credential:
            credentials.save(self.source.server, self.credential)
        if self.source.server not in ("", self.source.location):
            with cache.locked(mirrored := cache.folder(replace(self.source, server=""))):
                files.remove(mirrored)


def connect(address: str, token: str | None, *, public: bool, offline: bool) -> Connection:
    """Return how to reach an address. That of a repository means Git, even if a server has it."""
    pool, typed = Pool(offline=offline), source_syntax.parse(address, Path.cwd(), typed=True)
    if any(one.repository == typed.repository for one in pool.config.servers.values()):
        pool.config.set_transport(typed)
    source = pool.source(address)
    pool.config.require_allowed(source)
    if token is not None:
        _check_takes_token(typed, offline)
    elif source.may_be_download and not offline:
        with suppress(TokenRefused):  # which only a team server gives
            pool.open(source)
    if offline or not (token is not None or pool.reachable(source).server):
        served = pool.config.servers.get(source.server, source)
        return Connection(source, replace(served, server=source.server), pool)
    return _through_server(typed, token, public=public)


def forget(servers: Iterable[str]) -> None:
    """Delete the tokens for team servers that are no longer used."""
    for url in servers:
        credentials.forget(url)


def _check_takes_token(source: Source, offline: bool) -> None:
    if offline:
        raise UsageError("a token is checked before it is kept", "Leave out --offline.")
    if not source.may_be_download:
        raise UsageError(
            f"{source} is not the address of a team server, so it takes no token",
            "Give the URL of the server's catalogue, or use a Git credential helper.",
        )
    client = Client(source)
    client.check_may_send_token()
    client.check_is_server()
    unversioned.remember_server(source)


def _through_server(typed: Source, token: str | None, *, public: bool) -> Connection:
    """Sign in. Only a trusted server may stand for a repository, or be sent the variable."""
    url = typed.location
    account = sign_in.sign_in(typed, token, may_use_variable=not public)
    served = replace(Source(url) if public else account.served, server=url)
    source = replace(served, folder=typed.folder or served.folder)
    if account.credential is None:
        source = replace(source, user_info=typed.user_info)
    pool = Pool()
    pool.config.set_transport(served)
    events.note(f"Signed in to {url} as {account.person}")
    return Connection(source, served, pool, account.credential)
