"""Who really pushed each commit, where the guard or a team server authenticated them.

The guard keeps that in Git notes, which it lets nobody push. A team server writes it in a trailer.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from skillsync.git import side_refs, transport
from skillsync.registry import cache
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import formats, ref_names
from skillsync.support.errors import DamagedFile
from skillsync.support.person import Person

_LONGEST = 320


def fetch(registry: Registry) -> None:
    """Bring the guard's notes into the cache. It writes them before the branch moves."""
    tip, old = registry.tip, _stored(registry)
    if tip is None or old.get("tip") == tip:
        return
    source, known = registry.source, old.get("pushers", {})
    if source.server:
        from skillsync.registry.remote.client import Client

        told = Client(source).ask("revisions/pushers", after=tip).table("pushers")
        commit, known = None, {id: told.need(id, str) for id in told.data}
    else:
        commit = transport.list_refs(source, ref_names.PUSHER_NOTES).ids.get(ref_names.PUSHER_NOTES)
        if commit != old.get("notes"):
            known = side_refs.read_notes(source, commit, _LONGEST) if commit else {}
    with cache.locked(_path(registry)):
        formats.write_cache(_path(registry), {"tip": tip, "notes": commit, "pushers": known})


def recorded(registry: Registry) -> Mapping[str, str]:
    """Return the guard's notes as last fetched: an email or a login for each commit."""
    found: Mapping[str, str] = _stored(registry).get("pushers", {})
    return found


def other_than_author(revision: Revision, notes: Mapping[str, str]) -> str | None:
    """Return who pushed a revision, if that is known and is not its author."""
    pusher = notes.get(revision.commit or "") or revision.pushed_by
    return None if pusher == Person.email_of(revision.author) else pusher


def _stored(registry: Registry) -> dict[str, Any]:
    with suppress(DamagedFile, FileNotFoundError):  # it is fetched again
        return _read(_path(registry), _path(registry).stat().st_ctime_ns)
    return {}


@lru_cache(maxsize=4)
def _read(path: Path, changed: int) -> dict[str, Any]:
    table = formats.read(path, "")
    return table.data | {"pushers": table.table("pushers").data} if table else {}


def _path(registry: Registry) -> Path:
    return registry.cache / "pushers.json"
