"""A workspace's stored state while its lock is held, and the steps that every change ends with."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.registry import config
from skillsync.skill import paths
from skillsync.skill.pin import Pin
from skillsync.support import locks
from skillsync.workspace.disk import git_files, plan
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state import lock, manifest, records
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import Target, staging_areas

if TYPE_CHECKING:
    from skillsync.workspace.disk.rescue import Rescue

_OLD_APPROVALS = 1000


@dataclass
class Report:
    manifest: Manifest
    steps: list[Step] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rescues: "list[Rescue]" = field(default_factory=list)
    ahead: dict[str, Pin] = field(default_factory=dict)
    relocked: dict[str, Pin | None] = field(default_factory=dict)
    """The lock entries that changed; None for one that went."""
    held: dict[str, str] = field(default_factory=dict)
    yanked: dict[str, str] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return any(problem.fails for problem in self.problems)


@contextmanager
def opened(
    workspace: Workspace, *, dry_run: bool, wait: bool = True, merging: bool = False
) -> Iterator["WorkspaceState"]:
    if workspace.is_global and not dry_run:
        workspace.root.mkdir(parents=True, exist_ok=True)
    with nullcontext() if dry_run else locks.holding_folder(workspace.root, wait=wait):
        stored = WorkspaceState(workspace, merging=merging)
        if not dry_run and stored.record.inode != workspace.root.stat().st_ino:
            from skillsync.workspace.disk import relocation

            stored.record = relocation.claim(stored.record)
        yield stored


class WorkspaceState:
    def __init__(self, workspace: Workspace, *, merging: bool = False) -> None:
        """Read a workspace. With `merging`, a lock that has a Git conflict is merged in memory."""
        self.workspace = workspace
        self.config = config.load()
        self.manifest = manifest.load(workspace.manifest)
        self.lock = lock.load(workspace.lock, merging=self.manifest if merging else None)
        self.record = records.load(workspace)

    def check_unshared(self, targets: list[Target]) -> None:
        fresh = [target.path for target in targets if target.path not in self.record.targets]
        records.check_unshared(self.workspace, fresh)

    def former_targets(self, current: list[Target]) -> list[Target]:
        gone = set(self.record.targets) - {target.path for target in current}
        # One that has since become a link may now be another name for a current target.
        return [Target(str(p), p) for p in sorted(gone) if p.is_dir() and p.resolve() == p]

    def recover(self, targets: list[Target], report: Report) -> None:
        for target in targets:
            if any(map(os.path.lexists, staging_areas(target.path))):
                from skillsync.workspace.disk.staging import Staging

                staging = Staging(target.path, self.workspace.root)
                staging.recover()
                report.rescues += staging.rescues

    def remember(self, record: Record, targets: list[Target], pins: Collection[Pin]) -> None:
        """Before the copies change, so that the run after a crash aims at the same ones."""
        trees = {pin.tree for pin in pins}
        approved = record.approved
        if not trees <= set(approved):
            older = [tree for tree in approved if tree not in trees][-_OLD_APPROVALS:]
            approved = (*older, *sorted(trees))
        places = tuple(dict.fromkeys([*record.targets, *(target.path for target in targets)]))
        root = self.workspace.root
        record = replace(record, workspace=self.workspace, targets=places, approved=approved)
        self._save(replace(record, mount=records.mount_of(root), inode=root.stat().st_ino))

    def apply(
        self,
        report: Report,
        fetcher: Fetcher,
        pins: Mapping[str, Pin],
        current: list[Target],
        former: list[Target],
        before_writing: Callable[[], None] = lambda: None,
    ) -> None:
        """Carry out a report's steps. `before_writing` may raise while nothing has been written."""
        if changes := [step for step in report.steps if step.changes_disk]:
            from skillsync.workspace.disk import apply

            # First, so that a new copy never shows in `git status`, even for a moment.
            if any(step.installed is None for step in changes):
                git_files.write(self._for_git(report, pins, current, changes))
            writable = report.manifest.keep_edits
            report.rescues += apply.run(self.workspace, changes, fetcher.load, writable=writable)
        if edits := [step for step in report.steps if step.is_draft]:
            from skillsync.workspace.disk import rolling

            for step in edits:
                rolling.save_edit(step, self.workspace.root)
        for_git = self._for_git(report, pins, [*current, *former], [])
        if for_git and not changes:
            before_writing()
        git_files.write(for_git)
        dropped = {target.path for target in former}
        kept = tuple(path for path in self.record.targets if path not in dropped)
        self._save(replace(self.record, targets=kept))

    def _for_git(
        self, report: Report, pins: Mapping[str, Pin], targets: list[Target], coming: list[Step]
    ) -> dict[Path, str]:
        """Return the new content of the files that describe the copies to Git."""
        pending: dict[Path, str] = {}
        for target in targets:
            managed = {s.name for s in coming if s.target == target and s.action in WRITES}
            managed.update(
                name
                for name in plan.listed(target.path)
                if os.path.isfile(f"{target.path}/{name}/{paths.MARKER}")
                and (name in pins or plan.is_managed(target.path / name))
            )
            pending |= git_files.pending(target.path, managed, vendor=report.manifest.vendor)
        return pending

    def _save(self, record: Record) -> None:
        if record != self.record or not records.path_of(self.workspace).exists():
            records.save(record)
        self.record = record
