"""The results of evals, as one person on a team server may read and share them.

Reading is answered from what the server fetches at each poll.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skillsync.hosting import reviews
from skillsync.hosting.remote import offers
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.evals import claims, records, sharing, store
from skillsync.registry.evals import result as results
from skillsync.registry.evals.claims import Claim
from skillsync.registry.evals.records import Records
from skillsync.registry.revision import Revision
from skillsync.registry.write.proposals import Proposal
from skillsync.support import events
from skillsync.support.errors import Error, NotFound
from skillsync.support.formats import Table


class ShownEvals(NamedTuple):
    claims: list[Claim]
    problems: list[str]
    """Why any record was skipped."""


def read(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    proposed: list[Revision] = []
    if (id := asked.get("proposal", str)) and _is_restricted(backend):
        with suppress(NotFound):  # it has been closed
            proposed = reviews.find(backend, id).revisions()
    return {"records": _visible(backend, set(asked.strings("names")), proposed)}


def share(backend: ServerBackend, sent: Table) -> dict[str, Any]:
    """Push a result in the name of the token's person, whomever the request names."""
    result = results.from_table(sent.table("result"))
    with backend.writing():
        backend.check_may_propose()
        shared = sharing.push(backend.served.source, result)
    return {"result": shared.as_json()}


def of_skill(backend: ServerBackend, revision: Revision) -> ShownEvals:
    return _shown(backend, [revision], ())


def of_proposal(backend: ServerBackend, proposal: Proposal) -> ShownEvals:
    """Return the results for the skills of a proposal that this person may see."""
    proposed = proposal.revisions()
    return _shown(backend, proposed, proposed)


def _shown(
    backend: ServerBackend, revisions: list[Revision], proposed: Sequence[Revision]
) -> ShownEvals:
    found = []
    with events.listening(said := events.Collector()):
        for one in revisions:
            readable = records.parse_all(_visible(backend, one.names, proposed))
            found += claims.about(backend.view, one, readable)
    return ShownEvals(found, said.warnings)


def _visible(
    backend: ServerBackend, names: Collection[str], proposed: Sequence[Revision]
) -> Records:
    """Return the records of these names in which a reader can see both sides' content.

    A name alone would not do, since a hidden skill, or a draft of one, may have the same.
    """
    stored = store.read(backend.served.source, names)
    if not (stored and _is_restricted(backend)):
        return stored
    seen = offers.to(backend.view).revisions | {(one.name, one.tree) for one in proposed}
    baselines = {None, *(tree for _, tree in seen)}
    shown = {}
    for ref, content in stored.items():
        if records.subject(ref)[:2] not in seen:
            continue
        try:
            result = records.parse(ref, content)
        except Error:  # it could hold anything, but the reader must learn that it is there
            shown[ref] = ""
            continue
        if result.baseline_tree in baselines:
            shown[ref] = result.render()
    return shown


def _is_restricted(backend: ServerBackend) -> bool:
    return bool(backend.view.visible or backend.view.folder)
