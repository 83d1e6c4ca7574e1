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
from skillsync.registry.outcomes import scores, sharing, sheet, team
from skillsync.registry.outcomes.refs import GitRefs
from skillsync.registry.outcomes.sheet import Sheet
from skillsync.registry.read.pool import Pool
from skillsync.registry.remote import protocol
from skillsync.registry.rollouts.stages import Stages
from skillsync.support import folders
from skillsync.support.errors import Error, RemoteError
from skillsync.support.formats import Table
from skillsync.support.person import Person

_MACHINE = re.compile("[0-9a-f]{16}")


def refs(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    """Return the commit of the machine's own ref, and stand-ins for those of the others."""
    source, own = backend.served.source, _own_ref(backend, asked.get("machine", str) or "")
    commit = _commit_of(source, own, asked.table("known").get(own, str))
    listed = {ref: folders.key(content) for ref, content in _others(backend, own).items()}
    return {"refs": listed | ({own: commit} if commit else {})}


def sheets(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    source, own = backend.served.source, _own_ref(backend, asked.get("machine", str) or "")
    found = _others(backend, own)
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
    team.store(source, {ref: (commit, sheets[ref]) for ref, commit in made.items()}, ())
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
        sharing.check_wanted(Pool(), backend.served.source, named=True)
    except Error as error:
        raise PushRefused(f"the server takes none: {error.message}", error.hint) from None
    if not _MACHINE.fullmatch(machine) or ref != _own_ref(backend, machine):
        raise PushRefused(f"your token cannot record outcomes for {sheet.owner(ref)}")


def _others(backend: ServerBackend, own: str) -> dict[str, Content]:
    """Return the other machines' counts of visible revisions, dated by the last push heard of.

    Those of each revision's first group are kept apart, since they can halt it.
    """
    view, source, visible = backend.view, backend.served.source, offers.to(backend.view).revisions
    same_machine = [ref for ref in team.seen(source) if sheet.machine(ref) == sheet.machine(own)]
    everyone = scores.counts(source, None, same_machine)
    rest = {key: tally for key, tally in everyone.items() if key in visible}
    stages, first = Stages(view), {}
    for rule in (one for one in view.rollouts.rules if one.people):
        for (name, tree), tally in scores.counts(source, rule.people, same_machine).items():
            same = view.with_tree(name, tree)
            if same and (name, tree) in rest and stages.rule_of(same[0]) == rule:
                first[name, tree] = tally
                rest[name, tree] = rest[name, tree].without(tally)
    stored = team.path(source)
    date = int(stored.stat().st_mtime) if stored.exists() else 0
    parts = {sheet.EVERYONE_ELSE: rest, sheet.FIRST_GROUP: first}
    return {ref: Content(Sheet(counts).render(), date) for ref, counts in parts.items()}


def _own_ref(backend: ServerBackend, machine: str) -> str:
    return sheet.ref(Person.parse(_author(backend)).email, machine)


def _author(backend: ServerBackend) -> str:
    return backend.person or commits.identity()
