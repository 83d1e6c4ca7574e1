"""Opening an installed copy for a person to edit, and closing it again."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from skillsync.registry import cache
from skillsync.skill import folder, marker, names, paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import Package
from skillsync.support import files, words
from skillsync.support.errors import Error, NotFound
from skillsync.workspace.commands import sync
from skillsync.workspace.disk import open_copy, plan, rescue, restore, rolling, tracked
from skillsync.workspace.disk.staging import Staging
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver import driver, writing
from skillsync.workspace.driver.job import Report
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state import effective_lock, target_choice, targets
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState


@contextmanager
def opened(workspace: Workspace, *, dry_run: bool) -> Iterator[WorkspaceState]:
    """Lock and read a workspace, recovering any copy that a crash left in the staging area."""
    with driver.opened(workspace, dry_run=dry_run) as stored:
        if stored.manifest.exists and not dry_run:
            writing.recover(workspace, _targets(stored))
        yield stored


def begin(
    workspace: Workspace, typed: str, target: str | None, *, rescued: bool, dry_run: bool = False
) -> tuple[Manifest, Step]:
    with opened(workspace, dry_run=dry_run) as stored:
        step = _choose(stored, names.normalize(typed), target)
        saved = _last_rescue(stored, step) if rescued else None
        tracked.check_untracked(step.path, stored.manifest)
        if not dry_run:
            _open(workspace, step, saved)
        return stored.manifest, step


def _open(workspace: Workspace, step: Step, saved: rescue.Rescue | None) -> None:
    assert step.installed is not None and step.found is not None
    editing = step.installed.editing
    by_skill = tuple(step.found.foreign) if editing is None else editing
    if saved:
        # The edit keeps its own base, so publishing merges it with what came after.
        base = restore.marker_of(saved) or step.installed
        own = base.editing if base.editing is not None else restore.saved_files(saved) or ()
        pin = base.pin._replace(name=step.name)  # the skill may have been renamed since
        reopened = base._replace(pin=pin, editing=tuple(sorted({*own, *by_skill})))
        restore.put_back(saved, step.path, workspace.root, reopened)
        return
    open_copy.write_marker(workspace, step, step.installed._replace(editing=by_skill))
    for path in (step.path / name for name in step.installed.files):
        if path.is_file() and path.resolve() == path:
            path.chmod(path.stat().st_mode & 0o777 | 0o200)


def replace_copy(workspace: Workspace, step: Step, content: Package, opened: Marker) -> None:
    """Swap a copy for writable files that a person is to work on, such as a merge's."""
    with closing(Staging(step.target.path, workspace.root)) as staging:
        built = Path(staging.scratch(step.name))
        folder.write(built, content)
        files.create(built / paths.MARKER, marker.render(opened), 0o444)
        staging.flush([step.name])
        staging.put(step.name)


@cache.self_mending
def discard(
    workspace: Workspace, typed: str, target: str | None, *, dry_run: bool = False
) -> Report:
    with opened(workspace, dry_run=dry_run) as stored:
        step = _choose(stored, names.normalize(typed), target)
        assert step.installed is not None
        if dry_run:
            steps = [] if step.state == "ok" else [step._replace(action="repair")]
            return Report(stored.manifest, steps)
        if step.installed.editing is not None:
            # The person's new files go with their edit, unlike the skill's own.
            open_copy.write_marker(workspace, step, step.installed.claiming(step.added))
        with rolling.ending_edit(step.path):
            report = sync.one_skill(stored, step.name, discard=True)
        _check_discarded(report, step)
        return report


def is_edited(step: Step) -> bool:
    return step.state == "editing" or bool(step.found and not step.found.is_intact)


def copies(stored: WorkspaceState, name: str | None = None) -> list[Step]:
    """Return the managed copies, each with its marker and what has changed in it."""
    steps = plan.make({}, _targets(stored), stored.manifest, only=[name] if name else None)
    return [step._replace(wanted=step.installed.pin) for step in steps if step.installed]


def _targets(stored: WorkspaceState) -> list[Target]:
    return target_choice.for_sync(stored, frozen=stored.record.frozen).targets


def _choose(stored: WorkspaceState, name: str, target: str | None) -> Step:
    found = copies(stored, name) if stored.manifest.exists and name else []
    if not found and stored.manifest.exists:
        renamed = effective_lock.new_names(stored.record.overrides).get(name)
        found = copies(stored, renamed) if renamed else []
    if not found and name in stored.record.disabled:
        raise NotFound(f"{name} is disabled", f"Run `skillsync enable {name}` first.")
    if not found and name in stored.lock.entries:
        raise NotFound(f"{name} is missing from its folder", "Run `skillsync install` first.")
    if not found:
        flag = "" if stored.workspace.is_global else " For your own skills, pass -g."
        guess = words.did_you_mean(name, stored.lock.entries.keys() - {name})
        raise NotFound(f"{name} is not installed here", f"{guess}See `skillsync status`.{flag}")
    opened = next((step for step in found if step.state == "editing"), None)
    if target is None:
        return opened or next((step for step in found if step.state == "modified"), found[0])
    place = targets.resolve(stored.workspace, [targets.spell(stored.workspace, target)])[0].path
    step = next((step for step in found if step.target.path == place), None)
    if step is None:
        listed = words.some(step.target.name for step in found)
        raise NotFound(f"{name} is not installed in {target}", f"It is in {listed}.")
    if opened and opened is not step:
        raise Error(f"{opened.path} is already being edited", "Publish or discard that edit first.")
    return step


def _check_discarded(report: Report, step: Step) -> None:
    """Raise if the edit is still there, as when the registry cannot supply the original."""
    for left in report.steps:
        if left.path == step.path and left.state == "modified" and not left.changes_disk:
            why = report.held.get(step.name, "the original cannot be put back")
            raise left.refusal or Error(
                f"your edit is still in {step.path}: {why}",
                f"Mend that, then run `skillsync edit {step.name} --discard` again.",
            )


def _last_rescue(stored: WorkspaceState, step: Step) -> rescue.Rescue:
    """Return a skill's newest rescue from this workspace. Another's may be of a namesake."""
    assert step.installed is not None
    known = Fetcher(stored.manifest, offline=True, cached=True).names_of(step.installed.pin)
    for saved in rescue.every():
        is_here = saved.name in known and saved.workspace == stored.workspace.root
        if is_here and not rolling.is_in_place(saved):
            return saved
    raise NotFound(f"{step.name} has no rescued edit here", "See `skillsync rescue list`.")
