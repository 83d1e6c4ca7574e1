"""Outcomes for people who come through the server. Each machine keeps a ref of its own.

Reading is answered from what the server has fetched anyway. A sheet is pushed at once, so that the
machine keeps its counts until the registry holds them, whichever replica it next asks.
"""

import re
from typing import Any

from skillsync.git import commits
from skillsync.git.failures import PushRaced, PushRefused
from skillsync.git.side_refs import Content, Update
from skillsync.git.source import Source
from skillsync.hosting.remote import offers
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.outcomes import ledger, sharing, sheet, team
from skillsync.registry.outcomes.refs import GitRefs
from skillsync.registry.outcomes.sheet import Sheet
from skillsync.registry.remote import protocol
from skillsync.support import folders, ref_names
from skillsync.support.errors import Error, RemoteError
from skillsync.support.formats import Table
from skillsync.support.person import Person

_EVERYONE_ELSE = f"{ref_names.OUTCOME_REFS}everyone/else"
_MACHINE = re.compile("[0-9a-f]{16}")


def refs(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    """Return the commit of the machine's own ref, and a stand-in for one of everyone else's."""
    source, own = backend.served.source, _own_ref(backend, asked.get("machine", str) or "")
    commit = _commit_of(source, own, asked.table("known").get(own, str))
    listed = {_EVERYONE_ELSE: folders.key(_everyone_else(backend, own))}
    return {"refs": listed | ({own: commit} if commit else {})}


def sheets(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    source, own = backend.served.source, _own_ref(backend, asked.get("machine", str) or "")
    found = {_EVERYONE_ELSE: _everyone_else(backend, own)}
    if commit := asked.table("refs").get(own, str):
        if _commit_of(source, own, commit) != commit:
            raise RemoteError("your counts changed while they were read", "Try again.")
        found |= GitRefs(source).read({own: commit})
    told = {
        r: {"data": protocol.encode(one.data or b""), "time": one.time} for r, one in found.items()
    }
    return {"sheets": told}


def update(backend: ServerBackend, sent: Table) -> dict[str, Any]:
    """Replace the sheets of the person's own machines, and return their commits."""
    source, author, listed = backend.served.source, _author(backend), sent.table("updates")
    sheets, updates = {}, {}
    for ref in listed.data:
        _check_may_write(backend, ref)
        one = listed.table(ref)
        sheets[ref] = sheet.parse(protocol.decode(one, "data")[: sheet.MAX_BYTES])
        updates[ref] = Update(protocol.object_id(one, "old"), sheets[ref].render(), author)
    try:
        made = GitRefs(source).replace(updates) if updates else {}
    except PushRaced:
        sharing.pull(source)  # so that the client is told what is there now
        raise
    team.store(source, {ref: (commit, sheets[ref].counts) for ref, commit in made.items()}, ())
    backend.served.counted()
    return {"refs": made}


def _commit_of(source: Source, ref: str, expected: str | None) -> str | None:
    """Return a ref's commit. If it is not as `expected`, another replica may have written it."""
    seen = team.seen(source).get(ref)
    return seen if expected in (None, seen) else sharing.pull(source).refs.get(ref)


def _check_may_write(backend: ServerBackend, ref: str) -> None:
    machine = sheet.machine(ref)
    try:
        backend.check_may_propose()
        sharing.check_wanted(backend.served.source, named=True)
    except Error as error:
        raise PushRefused(f"the server takes none: {error.message}", error.hint) from None
    if not _MACHINE.fullmatch(machine) or ref != _own_ref(backend, machine):
        raise PushRefused(f"your token cannot record outcomes for {sheet.owner(ref)}")


def _everyone_else(backend: ServerBackend, own: str) -> Content:
    """Return the other machines' counts of visible revisions, dated by the last push heard of."""
    source, visible = backend.served.source, offers.to(backend.view).revisions
    ours = ledger.load(source)
    same_machine = [ref for ref in team.seen(source) if sheet.machine(ref) == sheet.machine(own)]
    counts = sheet.add(team.totals(source, without={*same_machine, *ours.writers}), ours.counts())
    shown = Sheet({key: tally for key, tally in counts.items() if key in visible})
    stored = team.path(source)
    return Content(shown.render(), int(stored.stat().st_mtime) if stored.exists() else 0)


def _own_ref(backend: ServerBackend, machine: str) -> str:
    return sheet.ref(Person.parse(_author(backend)).email, machine)


def _author(backend: ServerBackend) -> str:
    return backend.person or commits.identity()
