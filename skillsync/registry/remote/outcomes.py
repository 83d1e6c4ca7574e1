"""Outcomes through a team server, which keeps this machine's ref for it.

The server tells of this machine's own refs as they are. Everyone else's counts come added up, for
the skills that this person can see, as if they were two more refs.
"""

from collections.abc import Collection, Mapping

from skillsync.git.side_refs import Content, Update
from skillsync.git.source import Source
from skillsync.registry.outcomes import ledger
from skillsync.registry.remote import protocol
from skillsync.registry.remote.client import Client
from skillsync.support.formats import Table


class ServerRefs:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._client = Client(source)

    def list(self) -> dict[str, str]:
        known = {ref: writer.commit for ref, writer in ledger.load(self._source).writers.items()}
        told = self._client.ask("outcomes/refs", machine=self._machine, known=known)
        return _ids(told.table("refs"))

    def read(self, refs: Mapping[str, str]) -> dict[str, Content]:
        sheets = self._client.ask("outcomes/sheets", machine=self._machine, refs=refs)
        found = {ref: sheets.table("sheets").table(ref) for ref in refs}
        return {
            ref: Content(protocol.decode(one, "data") or None, one.need("time", int))
            for ref, one in found.items()
        }

    def replace(self, updates: Mapping[str, Update]) -> dict[str, str]:
        sent = {
            ref: {"old": one.old, "data": protocol.encode(one.data)} for ref, one in updates.items()
        }
        return _ids(self._client.write("outcomes/updates", updates=sent).table("refs"), updates)

    @property
    def _machine(self) -> str | None:
        """This machine's id, once it has a ledger."""
        return ledger.load(self._source).machine if ledger.path(self._source).exists() else None


def _ids(table: Table, refs: Collection[str] | None = None) -> dict[str, str]:
    return {ref: table.need(ref, str) for ref in (table.data if refs is None else refs)}
