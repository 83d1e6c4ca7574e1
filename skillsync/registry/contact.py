"""Which sources this user has installed from by hand, and since when one has not answered."""

from pathlib import Path
from typing import NamedTuple

from skillsync.git.source import Source, redact
from skillsync.registry.config import Config
from skillsync.support import clock, folders, formats, locks
from skillsync.support.errors import Failure

_HINT = "Delete that file; `skillsync install` writes it again."


class Outage(NamedTuple):
    since: str
    cause: str


def mark_used(source: Source) -> None:
    if not _path(source).exists():
        _write(source, None)


def may_contact(source: Source, mine: Config) -> bool:
    """Return whether automatic work may reach a source: not one that only a clone or pull named."""
    if mine.refusal(source):
        return False
    added = any(one.repository == source.repository for one in mine.registries.values())
    return added or _path(source).exists() or mine.trusts(source)


def unused(address: str) -> str:
    return f"you have not used {address} yet; run `skillsync install` if you want it"


def outage(source: Source) -> Outage | None:
    table = formats.read(_path(source), _HINT)
    since = table.get("stale_since", str) if table else None
    return Outage(since, table.need("cause", str)) if table and since else None


def failed(source: Source, error: Failure) -> None:
    known, cause = outage(source), redact(error.message)
    if known is None or known.cause.partition(" (git")[0] != cause.partition(" (git")[0]:
        _write(source, Outage(known.since if known else clock.now(), cause))


def answered(source: Source) -> None:
    if outage(source):
        _write(source, None)


def _write(source: Source, state: Outage | None) -> None:
    data = {"stale_since": state.since, "cause": state.cause} if state else {}
    with locks.holding(locks.path_for(_path(source)), source.location):
        formats.write_json(_path(source), {"source": source.location, **data})


def _path(source: Source) -> Path:
    return folders.data() / "sources" / f"{folders.key(source.repository)}.json"
