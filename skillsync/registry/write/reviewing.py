"""The commands for proposals: listing, showing, accepting, rejecting and restoring them."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from skillsync.registry import cache, identity
from skillsync.registry.evals import claims
from skillsync.registry.read import tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.write import destination
from skillsync.registry.write.proposal_store import GitProposals, ProposalStore
from skillsync.registry.write.proposals import Proposal, ProposalDetails, Rejected
from skillsync.registry.write.rejections import Rejection
from skillsync.skill import folder
from skillsync.skill.package import Package
from skillsync.support import clock, events, files, ref_names, words
from skillsync.support.errors import Error, NotFound

RECENT_SECONDS = 14 * 24 * 3600


class Restored(NamedTuple):
    name: str
    folder: Path
    base: str | None
    """The revision that the proposal started from, if the skill had one."""


def store_of(registry: Registry) -> ProposalStore:
    if not registry.source.server:
        return GitProposals(registry)
    from skillsync.registry.remote.proposals import ServerProposals

    return ServerProposals(registry)


@cache.self_mending
def pending(registry_name: str | None) -> list[Proposal]:
    """Return the open proposals, oldest first."""
    return _pending(destination.open_to_read(registry_name))


@cache.self_mending
def rejected(registry_name: str | None) -> list[Rejected]:
    """Return the rejected proposals, in the order of their rejection."""
    registry = destination.open_to_read(registry_name)
    return [Rejected(registry, one) for one in _rejections(registry)]


@cache.self_mending
def overview(registry_name: str | None) -> tuple[list[Proposal], list[Rejection]]:
    """Return the open proposals, and this user's own that others have lately rejected."""
    registry = destination.open_to_read(registry_name)
    waiting, records = _pending(registry), _rejections(registry)
    since, reopened = clock.format_time(time.time() - RECENT_SECONDS), {one.id for one in waiting}
    recent = [one for one in records if one.rejected_at > since and one.id not in reopened]
    try:
        person = roles.read(registry.policy().table).person
        me = person(identity.person_for(registry.source))
    except Error:  # with no telling whose they are, show them all
        return waiting, recent
    return waiting, [one for one in recent if person(one.author) == me != person(one.rejected_by)]


@cache.self_mending
def show(registry_name: str | None, wanted: str) -> tuple[ProposalDetails | None, Rejected | None]:
    """Describe an open or a rejected proposal. One whose work was not kept has no details."""
    registry = destination.open_to_read(registry_name)
    found, store = _find_any(registry, wanted), store_of(registry)
    if isinstance(found, Rejected):
        work = store.work(found.record)
        return (store.describe(work)._replace(needs=[]) if work else None), found
    shown = store.describe(found)
    files.replace(found.seen_file, found.commit.id.encode())
    return shown, None


def evals(proposal: Proposal) -> list[claims.Claim]:
    """Return the results of evals for each skill that a proposal changes."""
    return claims.for_user(proposal.registry, *proposal.revisions(), proposal=proposal.id)


@cache.self_mending
def accept(registry_name: str | None, wanted: str, *, dry_run: bool = False) -> Proposal:
    proposal = _find(destination.open_to_write(registry_name), wanted)
    if proposal.seen_file.exists() and proposal.seen_file.read_text() != proposal.commit.id:
        raise Error(
            f"{proposal.id} has changed since you looked at it",
            f"Run `skillsync proposals show {proposal.id}` again.",
        )
    store_of(proposal.registry).accept(proposal, dry_run=dry_run)
    return proposal


@cache.self_mending
def reject(
    registry_name: str | None, wanted: str, reason: str | None, *, dry_run: bool = False
) -> Rejected:
    registry = destination.open_to_write(registry_name)
    record = store_of(registry).reject(_find(registry, wanted), reason, dry_run=dry_run)
    return Rejected(registry, record)


@cache.self_mending
def restore(
    registry_name: str | None, wanted: str, into: Path, *, dry_run: bool = False
) -> list[Restored]:
    """Write each skill of an open or a rejected proposal to a new folder in `into`."""
    registry = destination.open_to_read(registry_name)
    found = _find_any(registry, wanted)
    proposal = store_of(registry).work(found.record) if isinstance(found, Rejected) else found
    if proposal is None:
        raise Error(
            f"the work of {wanted} was not kept, as it may hold a credential",
            "If it came from an installed copy, `skillsync rescue list` has it on that machine.",
        )
    packages: dict[Restored, Package] = {}
    for path, before, after in proposal.changes():
        skill = after and tree_skills.read(registry.objects, after, path, registry.source.name)
        if not (after and skill):
            continue
        place = into / skill.name
        if os.path.lexists(place) or any(one.folder == place for one in packages):
            raise Error(f"{place} is taken, so nothing was restored", "Name another folder.")
        base = (one.label for one in registry.with_tree(skill.name, before))
        packages[Restored(skill.name, place, before and next(base, None))] = registry.load(after)
    if not packages:
        raise Error(
            f"{proposal.id} holds no skill's files",
            "`skillsync proposals show` prints its changes as a patch.",
        )
    for restored, package in () if dry_run else packages.items():
        folder.write(restored.folder, package)
    return list(packages)


def _pending(registry: Registry) -> list[Proposal]:
    return sorted(store_of(registry).pending(lambda id: True), key=lambda one: one.commit.time)


def _rejections(registry: Registry) -> list[Rejection]:
    return store_of(registry).rejections(lambda id, commit: True)


def _find(registry: Registry, wanted: str) -> Proposal:
    """Return the open proposal whose id is `wanted`, or else the only one that has it in its id."""
    wanted = wanted.removeprefix(ref_names.PROPOSALS)
    found = store_of(registry).pending(lambda id: bool(wanted) and wanted in id)
    found = [one for one in found if one.id == wanted] or found
    if len(found) > 1:
        raise Error(f"{wanted} fits {words.some(p.id for p in found)}", "Give more of its id.")
    if not found:
        raise NotFound(
            f"{registry.name} has no open proposal {wanted}", "See `skillsync proposals list`."
        )
    return found[0]


def _find_any(registry: Registry, wanted: str) -> Proposal | Rejected:
    """Return the open proposal that fits, or else the latest rejection of one.

    An id can be used again, so an earlier rejection is named as `ID/COMMIT`, or part of that.
    """
    wanted = wanted.removeprefix(ref_names.PROPOSALS)
    fitting = store_of(registry).rejections(lambda *of: bool(wanted) and wanted in "/".join(of))
    exact = [one for one in fitting if one.id == wanted]
    records = exact or fitting
    try:
        found = _find(registry, wanted)
        if found.id == wanted or not exact:
            return found
    except NotFound:
        if not records:
            raise
    if len(ids := sorted({one.id for one in records})) > 1:
        raise Error(f"{wanted} fits {words.some(ids)}", "Give more of its id.")
    if earlier := [f"{one.id}/{one.commit[:7]} (by {one.author})" for one in records[:-1]]:
        events.note(f"This is the latest rejection of that id. Before it: {words.some(earlier)}.")
    return Rejected(registry, records[-1])
