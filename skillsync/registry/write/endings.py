"""How proposals that are no longer open came to an end."""

from collections.abc import Callable, Iterable

from skillsync.git import transport
from skillsync.registry.read.registry import Registry
from skillsync.registry.write import landing, proposals, rejections
from skillsync.registry.write.proposals import Rejected
from skillsync.registry.write.rejections import Rejection
from skillsync.support import ref_names

NO_VERDICT = "was closed without a recorded verdict, and the registry does not hold it as proposed"

Proposed = tuple[str, str]
"""A proposal's id, and its commit when it was made."""
Endings = dict[Proposed, str | None]
"""How each closed proposal ended, in words after its name. None is for one that was merged."""


def among(
    registry: Registry,
    proposed: Iterable[Proposed],
    may_tell: Callable[[Rejection], bool] = lambda record: True,
) -> Endings:
    """Return the endings of those proposals that a freshly fetched registry has closed."""
    refs = transport.list_refs(registry.source, "refs/heads/*", f"{ref_names.REJECTED_REFS}*").ids
    # Otherwise a merge may have come since the fetch, or a proxy answered in the host's place.
    if registry.tip not in refs.values():
        return {}
    closed = [(id, commit) for id, commit in proposed if ref_names.PROPOSAL_REFS + id not in refs]
    endings: Endings = {}
    for id, commit in closed:
        if registry.objects.find_commit(commit) and landing.is_merged(registry, commit):
            endings[id, commit] = None
        else:
            record = _rejection(registry, id, commit, refs)
            endings[id, commit] = (
                f"was {record.sentence}" if record and may_tell(record) else NO_VERDICT
            )
    return endings


def _rejection(registry: Registry, id: str, commit: str, refs: dict[str, str]) -> Rejection | None:
    prefix = f"{ref_names.REJECTED_REFS}{id}/"
    records = rejections.fetch(registry, {r: at for r, at in refs.items() if r.startswith(prefix)})
    found = [one for one in records if one.commit == commit]
    found = found or [one for one in records if _continues(Rejected(registry, one), commit)]
    return found[-1] if found else None


def _continues(rejected: Rejected, commit: str) -> bool:
    """Return whether a rejection is of this proposal, after a reviewer had added commits to it."""
    registry, record = rejected
    if not (rejected.work() and registry.objects.has(commit)):
        return False
    if registry.objects.merge_base(record.commit, commit) != commit:
        return False
    # Anyone can build a proposal of their own on it, and then withdraw that.
    return not proposals.at(registry, record.id, commit).bars(record.rejected_by)
