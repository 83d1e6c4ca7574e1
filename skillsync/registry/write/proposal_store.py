"""Where a registry's proposals are kept: what the commands ask of it, and the answers of Git."""

from collections.abc import Callable, Collection
from typing import Protocol

from skillsync.registry.read.registry import Registry
from skillsync.registry.write import accepting, endings, proposals, rejecting, rejections
from skillsync.registry.write.endings import Endings, Proposed
from skillsync.registry.write.proposals import Proposal, ProposalDetails, Rejected
from skillsync.registry.write.rejections import Rejection


class ProposalStore(Protocol):
    def tip(self, id: str) -> str | None:
        """Return the last commit of an open proposal."""

    def pending(self, fits: Callable[[str], bool]) -> list[Proposal]:
        """Return the open proposals whose id fits."""

    def rejections(self, fits: Callable[[str, str], bool]) -> list[Rejection]:
        """Return the rejections whose proposal's id and commit fit, oldest first."""

    def work(self, record: Rejection) -> Proposal | None:
        """Return a rejected proposal as it was, if it was kept."""

    def describe(self, proposal: Proposal) -> ProposalDetails: ...

    def accept(self, proposal: Proposal, *, dry_run: bool) -> None: ...

    def reject(self, proposal: Proposal, reason: str | None, *, dry_run: bool) -> Rejection: ...

    def endings(self, proposed: Collection[Proposed]) -> Endings:
        """Return how those of these proposals ended that are no longer open."""


class GitProposals:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def tip(self, id: str) -> str | None:
        return proposals.tips(self._registry).get(id)

    def pending(self, fits: Callable[[str], bool]) -> list[Proposal]:
        return proposals.pending(self._registry, fits)

    def rejections(self, fits: Callable[[str, str], bool]) -> list[Rejection]:
        listed = rejections.listed(self._registry).items()
        refs = {ref: id for ref, id in listed if (of := rejections.subject(ref)) and fits(*of)}
        return rejections.fetch(self._registry, refs)

    def work(self, record: Rejection) -> Proposal | None:
        return Rejected(self._registry, record).work()

    def describe(self, proposal: Proposal) -> ProposalDetails:
        return accepting.with_conflict(proposals.describe(proposal))

    def accept(self, proposal: Proposal, *, dry_run: bool) -> None:
        accepting.merge(proposal, dry_run=dry_run)

    def reject(self, proposal: Proposal, reason: str | None, *, dry_run: bool) -> Rejection:
        return rejecting.withdraw(proposal, reason, dry_run=dry_run).record

    def endings(self, proposed: Collection[Proposed]) -> Endings:
        return endings.among(self._registry, proposed)
