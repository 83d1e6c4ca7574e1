"""Following the proposal of an edited copy, and taking the copy back if it is closed unmerged.

Sync's passes read only the cache, so `ask_about` learns the verdict while the registry is fetched,
and `settle` acts on it in the next pass.
"""

import shlex
from contextlib import nullcontext, suppress

from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.registry import Registry
from skillsync.registry.write import landing, proposals, rejections
from skillsync.registry.write.proposals import Rejected
from skillsync.skill import package
from skillsync.support import clock, events, locks, ref_names
from skillsync.support.errors import Error
from skillsync.workspace.disk import open_copy, rescue
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver import merged_edits
from skillsync.workspace.driver.job import Job
from skillsync.workspace.state import proposed
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.proposed import ProposedEdit

_DELETED = "was closed without a recorded verdict, and the registry does not hold it as proposed"


def follow(workspace: Workspace, step: Step, source: Source, id: str) -> None:
    """Remember that a copy was proposed. A pull request without a branch cannot be followed."""
    ref = ref_names.PROPOSAL_REFS + id
    proposed.forget(workspace.root, step.name)
    if commit := transport.list_refs(source, ref).ids.get(ref):
        sha256 = package.digest(package.listing(Selector().read(step.path).files))
        proposed.save(
            ProposedEdit(workspace.root, step.name, source.repository, id, commit, sha256)
        )


def ask_about(registry: Registry) -> None:
    """Note which of this machine's open proposals a freshly fetched registry has closed."""
    moved = {old: new.repository for old, new in config.load().moved.items()}
    waiting = [
        one
        for one in proposed.every()
        if moved.get(one.repository, one.repository) == registry.source.repository
        if one.ending is None
    ]
    if not waiting:
        return
    refs = transport.list_refs(registry.source, "refs/heads/*", f"{ref_names.REJECTED_REFS}*").ids
    # Otherwise a merge may have come since the fetch, or a proxy answered in the host's place.
    if registry.tip not in refs.values():
        return
    for edit in (one for one in waiting if ref_names.PROPOSAL_REFS + one.id not in refs):
        ending = _ending(registry, edit, refs)
        # A project that has moved is found by the pass that follows.
        with locks.holding_folder(edit.workspace) if edit.workspace.is_dir() else nullcontext():
            if proposed.of_workspace(edit.workspace).get(edit.name) != edit:
                continue  # it was proposed again meanwhile
            if ending:
                proposed.save(edit._replace(ending=ending))
            else:
                proposed.forget(edit.workspace, edit.name)


def _ending(registry: Registry, edit: ProposedEdit, refs: dict[str, str]) -> str | None:
    """Say how a proposal whose branch has gone was closed, or return None if it was merged."""
    objects = registry.objects
    if objects.has(edit.commit) and landing.is_merged(registry, edit.commit):
        return None

    prefix = f"{ref_names.REJECTED_REFS}{edit.id}/"
    own = {ref: id for ref, id in refs.items() if ref.startswith(prefix)}
    records = rejections.fetch(registry, own)
    found = [one for one in records if one.commit == edit.commit]
    found = found or [one for one in records if _continues(Rejected(registry, one), edit)]
    return f"was {found[-1].sentence}" if found else _DELETED


def _continues(rejected: Rejected, edit: ProposedEdit) -> bool:
    """Return whether a rejection is of this proposal, after a reviewer had added commits to it."""
    registry, record = rejected
    if not (rejected.work() and registry.objects.has(edit.commit)):
        return False
    if registry.objects.merge_base(record.commit, edit.commit) != edit.commit:
        return False
    # Anyone can build a proposal of their own on it, and then withdraw that.
    return not proposals.at(registry, edit.id, edit.commit).bars(record.rejected_by)


def settle(job: Job, edit: ProposedEdit, steps: list[Step]) -> bool:
    """Act on the ending of a proposal, and tell of it. Return whether a copy is managed again."""
    workspace, options = job.stored.workspace, job.options
    step = next((one for one in steps if one.name == edit.name and one.state == "editing"), None)
    if edit.told or (edit.settled and options.in_background):
        if edit.is_old and step is None and not options.dry_run:
            proposed.forget(workspace.root, edit.name)
        return False
    # With the cache gone, a squashed proposal shows only in the content of the revisions.
    if step and edit.ending == _DELETED and merged_edits.is_merged(job.stored, step, job.fetcher):
        if not options.dry_run:
            proposed.forget(workspace.root, edit.name)
        return False
    events.warn(f"{edit.name}: {edit.summary}")
    if options.dry_run:
        return False
    is_closed = bool(step and not edit.settled and _close_unless_changed(workspace, step, edit))
    named = f"{'-g ' if workspace.is_global else ''}{shlex.quote(edit.name)}"
    if step and not is_closed:
        events.note(
            f"{step.path} stays open, as you have worked on it since. Propose it again with "
            f"`skillsync publish {named} --propose`, or run `skillsync edit {named} --discard`."
        )
    elif rescue.every(edit.name) and any(one.name == edit.name for one in steps):
        events.note(
            f"Your edit of {edit.name} is rescued, and its copy is managed again. "
            f"`skillsync edit {named} --rescued` brings the edit back."
        )
    proposed.save(
        edit._replace(settled=edit.settled or clock.now(), told=not options.in_background)
    )
    return is_closed


def _close_unless_changed(workspace: Workspace, step: Step, edit: ProposedEdit) -> bool:
    """Rescue a copy and manage it again, if it is still what was proposed."""
    assert step.installed is not None and step.found is not None
    ours = None
    with suppress(Error):  # it could be read when it was proposed
        ours = Selector().read(step.path).files
    if ours is None or package.digest(package.listing(ours)) != edit.sha256:
        return False
    changed = [*step.found.edited, *step.added]
    rescue.save(step.path, step.path, workspace.root, changed, step.found.by_products)
    open_copy.record_as_written(workspace, step, step.installed.pin, ours, None)
    return True
