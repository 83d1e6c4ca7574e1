"""Accepting a proposal, unless the registry has changed in a way that it no longer fits."""

from collections.abc import Iterator
from typing import NamedTuple

from skillsync.git import forge
from skillsync.git.objects import Commit
from skillsync.registry import registry_toml
from skillsync.registry.read import authorship, tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import differences
from skillsync.registry.roles.differences import SkillChange
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.write import (
    landing,
    marketplace_upkeep,
    proposals,
    restoring,
    writer,
)
from skillsync.registry.write.change import Change, Mode
from skillsync.registry.write.proposals import Proposal, ProposalDetails
from skillsync.support import events
from skillsync.support.errors import Error, Failure

_TITLE = "Merge proposal "


class Accepted(NamedTuple):
    proposal: Proposal
    merge: Commit
    """Its author is whoever accepted the proposal."""


def merge(proposal: Proposal, *, dry_run: bool = False) -> Proposal:
    """Accept a proposal with a merge commit, so that the history credits its author."""
    registry, commit = proposal.registry, proposal.commit

    def prepare() -> Change | None:
        if landing.is_merged(registry, commit.id):
            return None
        merged = _merged_tree(proposal)
        # The write path sees only the merged files, not a credential in an earlier commit.
        if buried := [one.reason() for one in proposal.weigh().findings if one.commit]:
            raise Refused("; ".join(buried), "The proposal stays open.")
        return Change({"": merged}, f"{_TITLE}{proposal.id}\n", merges=commit.id)

    writer.commit(registry, prepare, Mode(dry_run, propose=False))
    if not dry_run:
        try:
            _close(proposal)
        except Failure as error:
            events.warn(f"it is merged, but its branch remains: {error.message}")
    return proposal


def conflict(proposal: Proposal) -> Error | None:
    """Return why a proposal no longer fits the registry, so that nobody could accept it."""
    try:
        _merged_tree(proposal)
    except Error as error:
        return error
    return None


def with_conflict(shown: ProposalDetails) -> ProposalDetails:
    """Add to a proposal's details why it no longer fits the registry, if it does not."""
    if error := conflict(shown.proposal):
        remark = f"it cannot be accepted, because {error}"
        return shown._replace(remarks=[remark, *shown.remarks], is_acceptable=False)
    return shown


def accepted(registry: Registry, id: str = "", since: int = 0) -> Iterator[Accepted]:
    """Yield the proposals that `merge` has accepted, newest first. `id` names the only one."""
    objects = registry.objects
    for found in registry.mirror.merges(registry.tip, _TITLE, since) if registry.tip else ():
        made = objects.commit(found)
        title, (before, last) = authorship.without_trailer(made.message), made.parents[:2]
        if title.startswith(_TITLE) and id in ("", title.removeprefix(_TITLE)):
            proposal = proposals.at(registry, title.removeprefix(_TITLE), last, branch=before)
            yield Accepted(proposal, made)


def _merged_tree(proposal: Proposal) -> str:
    """Return the root tree that accepting a proposal gives, or raise if it no longer fits."""
    registry, merged = proposal.registry, proposal.commit.tree
    if registry.tip:
        merged = marketplace_upkeep.merge(registry, registry.tip, proposal.commit.id, proposal.base)
    changed = differences.between(registry.objects, registry.root, merged).skills
    _check_not_moved(proposal, merged)
    _check_names(registry, changed)
    _check_yanks(registry, changed, merged)
    return merged


def _check_not_moved(proposal: Proposal, merged: str) -> None:
    """Refuse a merge that would leave new files behind, in a folder that their skill has left."""
    registry, objects = proposal.registry, proposal.registry.objects
    for path, before, _ in proposal.changes():
        is_left_behind = before and objects.node(merged, path) and not registry.index.at(path)
        if is_left_behind and (place := registry.moved_to(path)):
            raise Error(
                f"the skill in {path} has moved to {place} since this was proposed",
                "Its author can propose it again, which takes the new files along.",
            )


def _check_names(registry: Registry, changed: list[SkillChange]) -> None:
    """Refuse a name that someone took, in another folder, while the proposal waited."""
    places = {change.path for change in changed}
    for path, before, after in changed:
        if before or not after:
            continue
        skill = tree_skills.read(registry.objects, after, path, registry.source.name)
        for rival in registry.skills(skill.name) if skill else ():
            if rival.tree != after and not places.issuperset(rival.locations):
                raise Error(
                    f"{rival.author} has published another {rival.name}, in {rival.location}",
                    "The proposal's author can rename it, or propose it as a revision of that one.",
                )


def _check_yanks(registry: Registry, changed: list[SkillChange], merged: str) -> None:
    """Refuse to deliver again a change that was yanked while the proposal waited."""
    yanks = registry_toml.in_tree(registry.objects, merged, registry.name).yanks  # it may undo one
    for path, _, after in changed:
        skill = registry.index.at(path)
        if after and skill and (found := restoring.yanked_in(registry, skill, after, yanks)):
            revision, yank = found
            raise Error(
                f"it would bring back all that {revision.name} {revision.label} changed, and "
                + yank.explain(revision.label),
                "Its author can propose it again without that, or an owner can undo the yank.",
            )


def _close(proposal: Proposal) -> None:
    forge.delete_branch(proposal.registry.mirror, proposal.branch, proposal.commit.id)
    proposal.seen_file.unlink(missing_ok=True)
