"""Rejecting a proposal: who may, and whether its work can be kept."""

from skillsync.git import commits
from skillsync.registry.roles import judge, roles
from skillsync.registry.write import (
    rejections,
    writer,
)
from skillsync.registry.write.proposals import Proposal, Rejected
from skillsync.registry.write.rejections import Rejection
from skillsync.skill.checks import findings
from skillsync.support import clock, events
from skillsync.support.errors import Error

_WITHHELD = "(not kept, as it may hold a credential)"


def withdraw(proposal: Proposal, reason: str | None = None, *, dry_run: bool = False) -> Rejected:
    """Close a proposal unmerged, and record who did so and why.

    Its author may; anyone else needs the role to accept it.
    """
    registry, commit, person = proposal.registry, proposal.commit, commits.identity()
    reason = (reason or "").strip() or None
    if reasons := proposal.bars(person):
        raise Error("; ".join(reasons), "Only they, or its author, can reject it.")
    if _has_credential(reason or ""):
        raise Error(
            "the reason holds a credential, and everyone who can read the registry would see it",
            "Say where the credential is, without quoting it.",
        )
    is_kept = _is_safe_to_keep(proposal)
    record = Rejection(
        id=proposal.id,
        commit=commit.id,
        author=commit.author,
        date=clock.format_time(commit.time),
        message=commit.message.strip() if is_kept else _WITHHELD,
        skills=tuple(change.path for change in proposal.changes()) if is_kept else (),
        rejected_by=person,
        rejected_at=clock.now(),
        reason=reason,
        kept=is_kept,
    )
    if not is_kept:
        events.warn(
            f"{proposal.id} may hold a credential, so only the verdict is kept, and not the work. "
            "Rotate any credential that was pushed."
        )
    if not dry_run:
        rejections.push(registry, record, rejections.create(registry, record))
        proposal.seen_file.unlink(missing_ok=True)
    return Rejected(registry, record)


def _has_credential(text: str) -> bool:
    found = findings.scan_file("the reason", text.encode(errors="replace"))
    return any(one.kind == "credential" for one in found)


def _is_safe_to_keep(proposal: Proposal) -> bool:
    """Return whether a proposal's commits are known to hold no credential that is not allowed."""
    scanner = writer.judge_for(proposal.registry).scanner
    known = roles.read(proposal.registry.policy().table)
    try:
        return not judge.not_allowed(scanner.in_commits(proposal.commits()), [known])
    except Error:
        return False
