"""Taking back an edited copy once the registry holds its edit, as after a merged proposal."""

from skillsync.git import merge
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.registry import Registry
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.disk import open_copy
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state import proposed
from skillsync.workspace.state.workspace_state import WorkspaceState


def end_if_merged(stored: WorkspaceState, step: Step, fetcher: Fetcher) -> bool:
    """Manage an edited copy again if the registry holds its edit, and return whether it does."""
    assert step.installed is not None
    base = step.installed.pin
    registry = _registry(stored, base, fetcher)
    if registry is None or step.wanted is None or step.wanted.tree == base.tree:
        return False
    if (ours := _merged_files(registry, base, step)) is None:
        return False
    open_copy.record_as_written(stored.workspace, step, base, ours, None)
    proposed.forget(stored.workspace.root, step.name)
    events.note(f"Your edit of {step.name} is in {registry.name}, so {step.path} is managed again")
    return True


def is_merged(stored: WorkspaceState, step: Step, fetcher: Fetcher) -> bool:
    """Return whether the registry holds a copy's edit, even if the workspace does not take it."""
    assert step.installed is not None
    base = step.installed.pin
    registry = _registry(stored, base, fetcher)
    return registry is not None and _merged_files(registry, base, step) is not None


def _registry(stored: WorkspaceState, base: Pin, fetcher: Fetcher) -> Registry | None:
    name = stored.manifest.registry_at(base.registry)
    return fetcher.opened(stored.manifest.source(name)) if name else None


def _merged_files(registry: Registry, base: Pin, step: Step) -> Package | None:
    """Return the files of an edited copy, if the registry holds its edit."""
    try:
        ours = Selector().read(step.path).files
        return ours if _is_contained(registry, base, ours) else None
    except Error:
        return None


def _is_contained(registry: Registry, base: Pin, ours: Package) -> bool:
    """Whether merging the edit into some later revision would change nothing."""
    if not registry.objects.has(base.tree):
        return False
    before = registry.load(base.tree)
    for revision in registry.index.revisions(base.name) if ours != before else ():
        if revision.tree == base.tree:
            break
        if revision.tree and merge.holds(before, ours, registry.files(revision)):
            return True
    return False
