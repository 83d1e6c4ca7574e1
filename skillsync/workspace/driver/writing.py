"""Writing a workspace: its manifest, lock and record, its copies, and their files for Git."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.registry import contact
from skillsync.skill import paths
from skillsync.support import events
from skillsync.workspace.disk import git_files, plan, survey
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.driver.job import DesiredState, Job
from skillsync.workspace.state import lock
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.targets import Target, staging_areas

if TYPE_CHECKING:
    from skillsync.workspace.disk.rescue import Rescue

# The modules that write are imported where they are used, since an idle install needs none.


def recover(workspace: Workspace, targets: Sequence[Target]) -> "list[Rescue]":
    """Finish whatever a crash left half done in the targets."""
    rescues = []
    for target in targets:
        if any(map(os.path.lexists, staging_areas(target.path))):
            from skillsync.workspace.disk.staging import Staging

            staging = Staging(target.path, workspace.root)
            staging.recover()
            rescues += staging.rescues
    return rescues


def save(job: Job, desired: DesiredState) -> None:
    """Store the answer. That comes before the copies, so a run after a crash has the same aim."""
    stored, manifest = job.stored, desired.report.manifest
    workspace = stored.workspace
    job.options.before_writing()
    if job.policy.writes_lock:
        if manifest != stored.manifest:
            from skillsync.workspace.state import manifest_writer

            path = workspace.writable(workspace.manifest)
            manifest_writer.save(path, stored.manifest, manifest, desired.report.renamed)
        if desired.lock != stored.lock or stored.lock.is_merged:
            lock.save(workspace.writable(workspace.lock), desired.lock)
        if stored.lock.is_merged:
            events.note(f"Merged both sides of {workspace.lock}; `git add` it to go on")
    if not job.policy.unattended:
        for name, source in manifest.sources().items():
            is_used = any(manifest.is_at(name, pin.registry) for pin in desired.approved)
            if is_used or job.fetcher.opened(source):
                contact.mark_used(stored.config.current(source))
    record = replace(desired.record, held=desired.report.held)
    stored.remember(record, job.targets, desired.approved)


def apply(job: Job, desired: DesiredState) -> None:
    """Carry out the planned steps, in the job's targets and in its former ones."""
    stored, report = job.stored, desired.report
    job.options.before_writing()
    if changes := [step for step in report.steps if step.changes_disk]:
        from skillsync.workspace.disk import apply

        # First, so that a new copy never shows in `git status`, even for a moment.
        if any(step.installed is None for step in changes):
            git_files.write(_for_git(desired, job.targets, changes))
        fetcher, writable = job.fetcher, report.manifest.keep_edits
        report.rescues += apply.run(
            stored.workspace,
            changes,
            fetcher.load,
            fetcher.names_of,
            writable=writable,
            known=job.known,
        )
    if edits := [step for step in report.steps if step.is_draft]:
        from skillsync.workspace.disk import rolling

        for step in edits:
            rolling.save_edit(step, stored.workspace.root)
    for_git = _for_git(desired, [*job.targets, *job.former_targets], [])
    if for_git and not changes:
        job.options.before_writing()
    git_files.write(for_git)
    dropped = {target.path for target in job.former_targets}
    kept = tuple(path for path in stored.record.targets if path not in dropped)
    stored.save_record(replace(stored.record, targets=kept))
    job.known.save(is_idle=not changes)


def _for_git(
    desired: DesiredState, targets: Sequence[Target], coming: list[Step]
) -> dict[Path, str]:
    """Return the new content of the files that describe the copies to Git."""
    pending: dict[Path, str] = {}
    for target in targets:
        managed = {s.name for s in coming if s.target == target and s.action in WRITES}
        managed.update(
            step.name
            for step in desired.report.steps
            if step.target == target and step.installed and step.action == "none"
        )
        managed.update(
            name
            for name in set(survey.listed(target.path)) - managed
            if os.path.isfile(f"{target.path}/{name}/{paths.MARKER}")
            and (name in desired.pins or plan.is_managed(target.path / name))
        )
        pending |= git_files.pending(target.path, managed, vendor=desired.report.manifest.vendor)
    return pending
