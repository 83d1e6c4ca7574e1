"""Following the proposal of an edited copy, and taking the copy back if it is closed unmerged.

Sync's passes read only the cache, so `ask_about` learns the verdict while the registry is fetched,
and `settle` acts on it in the next pass.
"""

import shlex
from contextlib import nullcontext, suppress

from skillsync.registry import config
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.registry import Registry
from skillsync.registry.write import endings, reviewing
from skillsync.skill import package
from skillsync.support import clock, events, locks
from skillsync.support.errors import Error
from skillsync.workspace.disk import open_copy, rescue
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver import merged_edits
from skillsync.workspace.driver.job import Job
from skillsync.workspace.state import proposed
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.proposed import ProposedEdit


def follow(workspace: Workspace, step: Step, registry: Registry, id: str) -> None:
    """Remember that a copy was proposed. A pull request without a branch cannot be followed."""
    proposed.forget(workspace.root, step.name)
    if commit := reviewing.store_of(registry).tip(id):
        sha256 = package.digest(package.listing(Selector().read(step.path).files))
        proposed.save(
            ProposedEdit(workspace.root, step.name, registry.source.repository, id, commit, sha256)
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
    ended = reviewing.store_of(registry).endings([(one.id, one.commit) for one in waiting])
    for edit in (one for one in waiting if (one.id, one.commit) in ended):
        ending = ended[edit.id, edit.commit]
        # A project that has moved is found by the pass that follows.
        with locks.holding_folder(edit.workspace) if edit.workspace.is_dir() else nullcontext():
            if proposed.of_workspace(edit.workspace).get(edit.name) != edit:
                continue  # it was proposed again meanwhile
            if ending:
                proposed.save(edit._replace(ending=ending))
            else:
                proposed.forget(edit.workspace, edit.name)


def settle(job: Job, edit: ProposedEdit, steps: list[Step]) -> bool:
    """Act on the ending of a proposal, and tell of it. Return whether a copy is managed again."""
    workspace, options = job.stored.workspace, job.options
    step = next((one for one in steps if one.name == edit.name and one.state == "editing"), None)
    if edit.told or (edit.settled and options.in_background):
        if edit.is_old and step is None and not options.dry_run:
            proposed.forget(workspace.root, edit.name)
        return False
    # With the cache gone, a squashed proposal shows only in the content of the revisions.
    if (
        step
        and edit.ending == endings.NO_VERDICT
        and merged_edits.is_merged(job.stored, step, job.fetcher)
    ):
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
