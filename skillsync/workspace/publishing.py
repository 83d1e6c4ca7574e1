"""What the arguments of `publish` mean from here: folders, or edited copies in a workspace."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillsync.registry import publish
from skillsync.registry.publish import Options, Result
from skillsync.skill import folder, marker, names
from skillsync.support.errors import Error, UsageError
from skillsync.workspace import browse, editing, place, publish_edits
from skillsync.workspace.place import Workspace
from skillsync.workspace.session import Session


def run(
    arguments: Sequence[Path],
    options: Options,
    *,
    changed: bool = False,
    is_global: bool = False,
    include: Sequence[str] = (),
) -> tuple[list[Result], list[Error]]:
    """Folders go in one commit, and each edited copy in one of its own."""
    if changed and arguments:
        raise UsageError("--changed takes no folder or name", "Leave out one or the other.")
    here = place.find(is_global=is_global)
    meanings = {path: _installed(path, here) for path in arguments or [Path()] * (not changed)}
    copies = (
        [(here, name) for name in _edited(here)] if changed else [*filter(None, meanings.values())]
    )
    folders = [path for path, meaning in meanings.items() if meaning is None]
    if copies and (options.to or options.folder or options.base):
        raise UsageError(
            "an installed copy goes back where it came from",
            "Leave out --to, --folder and --base, or publish a copy of its folder.",
        )
    if include and not copies:
        raise UsageError("--include is for an edited copy", "A folder is published whole.")
    results, errors = [], []
    if folders:
        pool = browse.pool(stale_ok=False) if options.to else None
        results.append(publish.publish(folders, options, pool))
    for workspace, name in dict.fromkeys(copies):
        request_id = options.request_id and f"{options.request_id} {name}"
        try:
            own = replace(options, request_id=request_id)
            results.append(publish_edits.run(workspace, name, own, include))
        except Error as error:
            errors.append(error)
    return results, errors


def _installed(argument: Path, here: Workspace) -> tuple[Workspace, str] | None:
    """An open copy's path names an installed skill, as does a word that is no skill's folder."""
    name = names.normalize(argument.resolve().name)
    is_open = _is_open(argument, name)
    is_word = len(argument.parts) == 1 and not argument.is_absolute() and argument.name != ".."
    if not (
        is_open or (name and is_word and not (argument.exists() and folder.discover(argument)))
    ):
        return None
    for workspace in dict.fromkeys([here, place.find(is_global=True)]):
        found = editing.copies(Session(workspace), name) if workspace.manifest.exists() else []
        if any(step.path == argument.resolve() or not is_open for step in found):
            return workspace, name
    return None


def _edited(workspace: Workspace) -> list[str]:
    stored = Session(workspace)
    found = editing.copies(stored) if stored.manifest.exists else []
    return sorted({step.name for step in found if editing.is_edited(step)})


def _is_open(path: Path, name: str) -> bool:
    try:
        found = marker.read(path, name) if path.is_dir() else None
    except Error:
        return False
    return found is not None and found.editing is not None
