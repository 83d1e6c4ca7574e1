"""Eject: turning a workspace's copies into plain files, and forgetting the workspace.

The manifest goes first, since no daemon, hook or sync touches a workspace without one. The record
goes last, since it tells a second run where the copies are if the first one is killed.
"""

import os
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillsync.registry import cache
from skillsync.skill import paths
from skillsync.support import files, folders, formats
from skillsync.support.errors import Error
from skillsync.workspace.disk import apply, carry, git_files, plan, survey, vendoring
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.driver import driver, withholding, writing
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state import location, proposed, records, target_choice
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.targets import Target, staging_areas
from skillsync.workspace.state.workspace_state import WorkspaceState


class Ejection(NamedTuple):
    """What was ejected, or in a dry run would be."""

    manifest: Manifest
    copies: list[Step]
    written: list[Step]
    """Those of the copies that were absent, and so were installed first."""
    left_out: dict[str, str]
    """Why no copy is left of each skill that the workspace wanted."""
    yanked: list[str]
    """Why each copy that stays had been withdrawn."""
    kept_in: Path
    """The folder that the manifest and the lock are moved to."""
    ignored: list[Path]
    """The copies that Git still ignores, by rules of the user's own."""


def workspace_here(*, is_global: bool) -> Workspace:
    """Return the workspace whose root is this folder.

    One further up is refused, or ejecting an inner workspace twice would eject the outer one.
    """
    around, here = location.find(is_global=is_global), Workspace(Path.cwd().resolve())
    if around.is_global:
        return around
    if around != here and around.manifest.exists() and not records.path_of(here).exists():
        raise Error(
            f"{here.root} is not a workspace, but lies inside the workspace {around.root}",
            f"To eject that one, run `skillsync -C {shlex.quote(str(around.root))} eject`.",
        )
    return here


@cache.self_mending
def eject(workspace: Workspace, *, dry_run: bool = False) -> Ejection | None:
    """Eject a workspace, or finish doing so. Return None if there is nothing of one left."""
    if not (workspace.manifest.exists() or records.path_of(workspace).exists()):
        return None
    record = records.load(workspace)
    workspace = record.workspace if record.targets else workspace  # it knows where they really are
    with driver.opened(workspace, dry_run=dry_run) as stored:
        current = []
        if stored.manifest.exists:
            current = target_choice.for_sync(stored, frozen=stored.record.frozen).targets
        former = stored.former_targets(current)
        targets = [*current, *former]
        if not dry_run:
            _finish_earlier_work(workspace, targets)
        ejection = _plan(stored, current, former)
        fetcher = _fetch(stored.manifest, stored.record, ejection.written)
        if dry_run:
            return ejection
        stored.remember(stored.record, targets, ())
        apply.run(workspace, ejection.written, fetcher.load, fetcher.names_of, writable=True)
        for file in (workspace.manifest, workspace.lock):
            _move_away(file, ejection.kept_in)
        for step in ejection.copies:
            _make_plain(step)
        for target in targets:
            git_files.write(git_files.without_ours(target.path))
        for name in proposed.of_workspace(workspace.root):
            proposed.forget(workspace.root, name)
        records.forget(stored.record)
    return ejection._replace(ignored=list(_ignored(targets, ejection.copies)))


def _finish_earlier_work(workspace: Workspace, targets: list[Target]) -> None:
    """Empty the staging areas, where a crash may have left a copy or an edit."""
    writing.recover(workspace, targets)
    for area in (area for target in targets for area in staging_areas(target.path)):
        if os.path.lexists(area):
            raise Error(
                f"a program is still writing to a replaced copy in {area}",
                "Stop that program, and run the command again.",
            )


def _plan(stored: WorkspaceState, current: list[Target], former: list[Target]) -> Ejection:
    """Sort the copies into those that are there, those to write first, and those to go without."""
    manifest, now, root = stored.manifest, stored.effective_lock(), stored.workspace.root
    steps = plan.make(now.pins, current, manifest) + plan.make({}, former, manifest)
    copies, written = [], []
    wanted = stored.known_skills() - now.unneeded if manifest.exists else set()
    wanted -= {*now.pins, *(step.name for step in steps if step.installed)}
    left_out = {
        name: now.yanked.get(name) or stored.record.held.get(name) or "it is not in the lock"
        for name in sorted(wanted)
    }
    # A project's copies are for everyone, so what this user has disabled there is written too.
    withheld = withholding.find(stored.record, manifest, now.pins, current)
    for step in steps:
        if isinstance(step.refusal, formats.TooNew):
            raise step.refusal
        if stored.workspace.is_global and step.action == "install" and step.path in withheld.paths:
            hides = f"in {step.target.path}, it would hide a project's copy"
            left_out[step.name] = "you disabled it" if step.path in withheld.disabled else hides
            continue
        is_damaged = step.action == "refuse" and step.state == "modified"
        is_identical = step.action == "take-over" and not _is_hollow(step.path)
        if step.installed or is_damaged or is_identical:
            copies.append(step)
        elif step.action in WRITES:
            copies.append(step)
            written.append(step)
        elif step.action == "refuse":
            left_out[step.name] = f"{step.path} is the project's own or an unmanaged skill"
    yanks = stored.yanks()
    reasons = {yanks.reason(step.installed.pin) for step in copies if step.installed}
    kept_in = folders.data() / "ejected" / f"{root.name[:40]}-{folders.key(root)}"
    return Ejection(manifest, copies, written, left_out, sorted(filter(None, reasons)), kept_in, [])


def _is_hollow(folder: Path) -> bool:
    return not any(map(paths.is_skill_file, survey.listed(folder)))


def _fetch(manifest: Manifest, record: records.Record, steps: list[Step]) -> Fetcher:
    """Fetch the skills that have no copy, so that failing to changes nothing."""
    fetcher = Fetcher(manifest, offline=False, allowed=record.allowed_findings)
    for step in steps:
        assert step.wanted is not None
        try:
            fetcher.prefetch(step.wanted)
        except Error as error:
            flag = "-g " if record.workspace.is_global else ""
            command = f"skillsync uninstall {flag}{shlex.quote(step.name)}"
            raise Error(
                f"nothing was ejected, as {step.path} is missing and cannot be installed: "
                f"{error.message}",
                f"{error.hint} To leave without that skill, first run `{command}`.".strip(),
            ) from None
    return fetcher


def _move_away(file: Path, folder: Path) -> None:
    """Move a file into a private folder, beside any that an earlier ejection put there."""
    if not file.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # a URL may hold a credential
    kept, content = folder / file.name, file.read_bytes()
    if kept.exists() and (earlier := kept.read_bytes()) != content:
        kept.replace(kept.with_name(f"{kept.name}.{folders.key(earlier)}"))
    files.replace(kept, content)
    file.unlink()
    files.flush(file.parent)


def _make_plain(step: Step) -> None:
    """Make the skill's files writable, and then remove the marker, which shows work to be left."""
    carry.make_accessible(step.path)
    shipped = step.installed.files if step.installed else None
    for path in files.tree(step.path):
        if shipped is None or path.relative_to(step.path).as_posix() in shipped:
            mode = stat.S_IMODE(path.lstat().st_mode)
            if not mode & stat.S_IWUSR:
                path.chmod(mode | stat.S_IWUSR)
    files.remove(step.path / paths.MARKER)


def _ignored(targets: list[Target], copies: list[Step]) -> Iterator[Path]:
    for target in targets:
        ignored = vendoring.still_ignored(target.path)
        for step in copies:
            if step.target == target and f"{step.name}/{paths.SKILL_FILE}" in ignored:
                yield step.path
