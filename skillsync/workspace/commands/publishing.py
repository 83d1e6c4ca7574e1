"""What the arguments of `publish` mean from here: folders, or edited copies in a workspace."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillsync.registry.publish import drafts, publish
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.skill import folder, names
from skillsync.support.errors import Error, Failure, UsageError
from skillsync.workspace.browse import browse
from skillsync.workspace.commands import editing, publish_edits
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state import location
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState


def run(
    arguments: Sequence[str],
    options: PublishOptions,
    *,
    changed: bool = False,
    is_global: bool = False,
) -> tuple[list[PublishResult], list[Failure]]:
    """Publish the folders in one commit, and each edited copy in one of its own."""
    if changed and arguments:
        raise UsageError("--changed takes no folder or name", "Leave out one or the other.")
    here = location.find(is_global=is_global)
    if not (arguments or changed):
        arguments = ["."]
    meanings = {Path(one): _installed(one, here) for one in arguments}
    copies = [meaning for meaning in meanings.values() if meaning]
    if changed:
        copies = [(here, name) for name in _edited(here)]
    folders = [path for path, meaning in meanings.items() if meaning is None]
    if copies and (options.folder or options.base):
        raise UsageError(
            "an installed copy goes back where it came from",
            "Leave out --folder and --base, or publish a copy of its folder.",
        )
    if options.include or options.exclude:
        places = [candidate.folder for candidate in drafts.candidates(folders)]
        places += [step.path for workspace, name in copies for step in _copies(workspace, name)]
        Selector(options.include, options.exclude).check_typed(places)
    results, errors = [], []
    if folders:
        pool = browse.pool(stale_ok=False) if options.to else None
        results.append(publish.publish(folders, options, pool))
    for workspace, name in dict.fromkeys(copies):
        request_id = options.request_id and f"{options.request_id} {name}"
        try:
            own = replace(options, request_id=request_id)
            results.append(publish_edits.run(workspace, name, own))
        except Failure as error:
            errors.append(error)
    return results, errors


def edited_copy(typed: str) -> Path | None:
    """Return the folder of the user's edit, if that is what publishing `typed` would send."""
    meant = _installed(typed, location.find()) if names.normalize(typed) == typed else None
    edited = [step.path for step in _copies(*meant) if editing.is_edited(step)] if meant else []
    return edited[0] if edited else None


def _installed(typed: str, here: Workspace) -> tuple[Workspace, str] | None:
    """Return the installed skill meant by an open copy's path, or by a word that is no folder."""
    path = Path(typed)
    name = names.normalize(path.resolve().name)
    installed = drafts.intact_marker(path, name)
    is_open = installed is not None and installed.editing is not None
    if not (is_open or (name and "/" not in typed and typed not in (".", ".."))):
        return None
    found = [
        (workspace, step)
        for workspace in dict.fromkeys([here, location.find(is_global=True)])
        for step in _copies(workspace, name)
        if step.path == path.resolve() or not is_open
    ]
    if not is_open and path.exists() and folder.discover(path):
        if opened := [step.path for _, step in found if step.state == "editing"]:
            raise Error(
                f"{typed} is both a folder here and the edited copy {opened[0]}",
                f"Say which: `skillsync publish ./{typed}` or `skillsync publish {opened[0]}`.",
            )
        return None
    edited = [workspace for workspace, step in found if editing.is_edited(step)]
    return ((edited or [found[0][0]])[0], name) if found else None


def _copies(workspace: Workspace, name: str) -> list[Step]:
    """Return a skill's copies. A broken project does not stop a folder from being published."""
    try:
        return (
            editing.copies(WorkspaceState(workspace), name) if workspace.manifest.exists() else []
        )
    except Error:
        if Path(name).exists():
            return []
        raise


def _edited(workspace: Workspace) -> list[str]:
    stored = WorkspaceState(workspace)
    found = editing.copies(stored) if stored.manifest.exists else []
    return sorted({step.name for step in found if editing.is_edited(step)})
