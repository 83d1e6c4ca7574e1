"""Proposals through a team server, which tells of those that this person made or could accept."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from skillsync.git import packs
from skillsync.git.objects import Commit
from skillsync.registry import cache
from skillsync.registry.read.registry import Registry
from skillsync.registry.remote import protocol, writes
from skillsync.registry.remote.client import Client
from skillsync.registry.write import rejections
from skillsync.registry.write.endings import Endings, Proposed
from skillsync.registry.write.proposals import Proposal, ProposalDetails
from skillsync.registry.write.rejections import Rejection
from skillsync.skill.diff import FileDiff
from skillsync.support.errors import Error
from skillsync.support.formats import Table


class ServerProposals:
    """The trees of each proposal that it returns hold only the places that the proposal changes."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._client = Client(registry.source)

    def tip(self, id: str) -> str | None:
        listed = map(self._proposal, self._client.ask("proposals/open").tables("proposals"))
        return next((one.commit.id for one in listed if one.id == id), None)

    def pending(self, fits: Callable[[str], bool]) -> list[Proposal]:
        return self._with_trees("proposals/open", fits)

    def rejections(self, fits: Callable[[str, str], bool]) -> list[Rejection]:
        listed = map(_rejection, self._client.ask("proposals/rejected").tables("rejections"))
        return [one for one in listed if fits(one.id, one.commit)]

    def work(self, record: Rejection) -> Proposal | None:
        found = self._with_trees("proposals/work", bool, id=record.id, commit=record.commit)
        return found[0] if found else None

    def describe(self, proposal: Proposal) -> ProposalDetails:
        told = self._client.ask("proposals/details", **_named(proposal))
        changes = [
            FileDiff(*(one.need(key, str) for key in FileDiff._fields))
            for one in told.tables("changes")
        ]
        return ProposalDetails(
            proposal, changes, [*told.strings("needs")], [*told.strings("notes")]
        )

    def accept(self, proposal: Proposal, *, dry_run: bool) -> None:
        answer = self._settle("proposals/accept", proposal, dry_run)
        with suppress(Error):  # it is merged, and the next fetch brings that
            self._registry.await_commits([answer.need("tip", str)])

    def reject(self, proposal: Proposal, reason: str | None, *, dry_run: bool) -> Rejection:
        answer = self._settle("proposals/reject", proposal, dry_run, reason=reason)
        return _rejection(answer.table("rejection"))

    def endings(self, proposed: Collection[Proposed]) -> Endings:
        asked = [{"id": id, "commit": commit} for id, commit in proposed]
        told = self._client.ask("proposals/endings", proposed=asked).tables("endings")
        return {(one.need("id", str), one.need("commit", str)): one.get("how", str) for one in told}

    def _settle(self, route: str, proposal: Proposal, dry_run: bool, **more: Any) -> Table:
        answer = self._client.write(route, dry_run=dry_run, **_named(proposal), **more)
        writes.pass_on_remarks(answer)
        if not dry_run:
            proposal.seen_file.unlink(missing_ok=True)
        return answer

    def _with_trees(self, route: str, fits: Callable[[str], bool], **more: str) -> list[Proposal]:
        """Return the proposals that fit, asking a second time if their trees are needed too."""
        objects, lacking = self._registry.objects, list[str]()
        for _ in range(2):
            answer = self._client.ask(route, with_trees=lacking, **more)
            if pack := protocol.decode(answer, "pack"):
                with cache.locked(self._registry.cache):
                    packs.add(self._registry.mirror.path, pack)
            found = [one for one in map(self._proposal, answer.tables("proposals")) if fits(one.id)]
            held = [
                one for one in found if all(map(objects.has, (one.base or "", one.commit.tree)))
            ]
            lacking = [one.id for one in found if one not in held]
            if not lacking:
                break
        return held  # any other was made or changed just now

    def _proposal(self, told: Table) -> Proposal:
        commit, before, after = (
            protocol.need_object_id(told, key) for key in ("commit", "before", "after")
        )
        author, message = told.need("author", str), told.need("message", str)
        last = Commit(commit, after, (), author, told.need("time", int), message)
        return Proposal(self._registry, told.need("id", str), last, before)


def _named(proposal: Proposal) -> dict[str, str]:
    return {"id": proposal.id, "commit": proposal.commit.id}


def _rejection(told: Table) -> Rejection:
    return rejections.from_table(told.need("id", str), told.need("commit", str), told)
