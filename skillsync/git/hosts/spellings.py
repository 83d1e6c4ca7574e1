"""Reaching a repository over SSH when HTTPS is refused, and the other way round.

The other spelling is known only here and in the cache, so it reaches no manifest or lock. It never
prompts, since the person did not ask for it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar

from skillsync.git import process
from skillsync.git.failures import (
    NeedsPassword,
    NoRepository,
    NoSsh,
    TimedOut,
    Unreachable,
    WriteDenied,
)
from skillsync.git.source import PUBLIC_FORGES, Source
from skillsync.support import events, folders
from skillsync.support.errors import AccessDenied, RemoteError

T = TypeVar("T")

_HOST = r"(?P<host>\w[\w-]*(?:\.[\w-]+)+)"
# Azure DevOps and Bitbucket Data Center have other paths, and other hosts, for SSH.
_PATH = r"(?!scm/|v3/|.*/_git/)(?P<path>\w[\w.-]*(?:/[\w.-]+)+)"
_WEB = re.compile(rf"https?://{_HOST}/{_PATH}")
_SSH = re.compile(rf"(?P<url>ssh://)?git@{_HOST}(?(url)(?::\d+)?/|:){_PATH}")
_REFUSALS = (AccessDenied, NoRepository, NoSsh)

_typed_password: set[str] = set()


class Prompts(Enum):
    USUAL = auto()
    NO_PASSWORD = auto()
    """Git itself asks nothing on the terminal, though ssh and credential helpers may."""
    NONE = auto()


Run = Callable[[Source, Prompts], T]
Probe = Callable[[Source], object]


def other(source: Source) -> Source | None:
    """Return the repository's address for the other transport, if it has the usual form."""
    if source.user_info:
        return None
    if web := _WEB.fullmatch(source.location):
        return replace(source, location=f"git@{web['host']}:{web['path']}", tree="")
    if ssh := _SSH.fullmatch(source.location):
        return replace(source, location=f"https://{ssh['host']}/{ssh['path']}")
    return None


def run_with_either(source: Source, run: Run[T], probe: Probe) -> T:
    """Call `run` with a spelling of `source` that the host accepts, or else offer the other one.

    `probe` raises unless an address can be read soon. Nothing else is sent to it before that.
    """
    second = other(source)
    if second is None:
        return run(source, Prompts.USUAL)
    # Any other name may be an alias in ~/.ssh/config, which on the web is a stranger's.
    is_safe = _transport(second) == "SSH" or _host(second) in PUBLIC_FORGES
    try:
        if is_safe and source.location not in _typed_password:
            try:
                return _try_both(source, second, run, probe)
            except NeedsPassword:
                if not events.listener().interactive:
                    raise
                _typed_password.add(source.location)
        return run(source, Prompts.USUAL)
    except _REFUSALS as refusal:
        if not isinstance(refusal, WriteDenied) and not source.alias:
            refusal.hint += (
                f" If you use {_transport(second)} there, write {second} instead, or have every "
                f"project use it with `skillsync registry add NAME {second}`."
            )
        raise


def _try_both(source: Source, second: Source, run: Run[T], probe: Probe) -> T:
    """Try first the spelling that last worked. If both fail, raise the more telling error."""
    marker = _marker(source)
    switched = marker.exists()
    errors: dict[Source, RemoteError] = {}
    ran = set[Source]()
    for spelling in (second, source) if switched else (source, second):
        is_second = spelling is second
        if is_second and _bypasses_mirror(source, second):
            continue
        try:
            if is_second and not switched:
                probe(second)
            ran.add(spelling)
            result = run(spelling, Prompts.NONE if is_second else Prompts.NO_PASSWORD)
        except RemoteError as error:
            if is_second and _is_broken(error):
                _remember(marker, False)  # a firewall may drop what another network let through
            elif not isinstance(error, _REFUSALS):
                raise
            elif isinstance(error, WriteDenied) and not is_second:
                raise  # the host knows who this is, and has said no
            errors[spelling] = error
            continue
        if is_second != switched:
            _remember(marker, is_second)
            if is_second and not source.alias:
                events.note(f"{source.location} is closed to you, so using {second.location}")
        return result
    if failure := errors.get(second):
        if second in ran and (isinstance(failure, WriteDenied) or _is_broken(failure)):
            raise failure
        errors[source].hint += f" {_transport(second)} was tried too, but {failure.message}."
    raise errors[source]


def _is_broken(error: RemoteError) -> bool:
    """Return whether the connection failed, so that the host has given no answer."""
    return type(error) in (RemoteError, TimedOut, Unreachable)


def _bypasses_mirror(source: Source, second: Source) -> bool:
    """Return whether the user's `insteadOf` sends `source` to another host, but not `second`."""
    rules = process.user_settings(r"^url\..*insteadof$")
    elsewhere = tuple(prefix for key, prefix in rules if not _names_host(key, _host(source)))
    return source.location.startswith(elsewhere) and not second.location.startswith(elsewhere)


def _names_host(key: str, host: str) -> bool:
    return bool(re.match(rf"url\.(\w+://)?([^/@]*@)?{re.escape(host)}[:/]", key))


def _host(source: Source) -> str:
    return source.repository.partition("/")[0]


def _transport(source: Source) -> str:
    return "HTTPS" if source.location.startswith("https://") else "SSH"


def _marker(source: Source) -> Path:
    return folders.cache() / "other-transport" / folders.key(source.location)


def _remember(marker: Path, switched: bool) -> None:
    with suppress(OSError):  # it only spares a refused request next time
        if switched:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        else:
            marker.unlink()
