"""Which targets a command writes to, and whether this user has agreed to them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.registry import config
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.state import records, targets
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState


class TargetChoice(NamedTuple):
    names: tuple[str, ...]
    """For the manifest."""
    targets: list[Target]
    consented: list[Target]
    """Outside the workspace, and agreed to just now."""
    adds_one: bool
    """Whether one is new to the manifest, and so gets every skill."""
    is_temporary: bool = False
    """Whether a frozen install chose them, which leaves the workspace's other targets alone."""


def for_person(
    stored: WorkspaceState, manifest: Manifest, typed: Sequence[str], *, only: bool
) -> TargetChoice:
    """Choose the targets. `typed` adds to the manifest's, or with `only` replaces them."""
    workspace, settings = stored.workspace, stored.config
    spelled = [targets.spell(workspace, one) for one in typed]
    names = () if only and spelled else manifest.targets
    if manifest.exists and not names and not (only and spelled):
        names = targets.defaults(workspace) if workspace.lock.exists() else ()
    for name in spelled:
        known = {target.path for target in targets.resolve(workspace, names)}
        if name not in names and (name in targets.NAMES or _place(workspace, name) not in known):
            names += (name,)
    names = names or targets.defaults(workspace)
    chosen = targets.resolve(workspace, names)
    consented = [
        target
        for target in targets.outside(workspace, chosen)
        if str(target.path) not in settings.allowed_targets
    ]
    # Only a path typed outside the workspace says where the files will really go.
    typed_out = {_place(workspace, name) for name in spelled if name.startswith("/")}
    for target in consented:
        if target.path not in typed_out:
            _ask(workspace, target)
    _check_unshared(stored, chosen)
    adds_one = 0 < len(manifest.targets) < len(names) and not only
    return TargetChoice(names, chosen, consented, adds_one, is_temporary=only and bool(typed))


def for_sync(stored: WorkspaceState, *, frozen: bool) -> TargetChoice:
    """Choose the targets with nobody there to consent. A frozen install may have had its own."""
    names = (frozen and stored.record.frozen_targets) or stored.manifest.targets
    with events.listening(events.Listener()):
        chosen = for_person(stored, stored.manifest._replace(targets=names), (), only=False)
    return chosen._replace(is_temporary=frozen)


def remember_consent(choice: TargetChoice) -> None:
    if choice.consented:
        with config.editing() as settings:
            settings.allowed_targets += [str(target.path) for target in choice.consented]


def _check_unshared(stored: WorkspaceState, chosen: list[Target]) -> None:
    """Raise if another workspace has one of the targets: each would remove the other's skills."""
    added = {target.path for target in chosen} - set(stored.record.targets)
    for record in records.every() if added else ():
        other, shared = record.workspace, added.intersection(record.targets)
        if shared and other.root != stored.workspace.root and other.lock.exists():
            raise Error(
                f"{min(shared)} already holds the skills of the workspace {other.root}",
                "Install there instead, or choose another --target.",
            )


def _place(workspace: Workspace, name: str) -> Path:
    return targets.resolve(workspace, [name])[0].path


def _ask(workspace: Workspace, target: Target) -> None:
    listener = events.listener()
    fact = f"the target {target.name} is {target.path}, outside {workspace.root}"
    if not (listener.interactive and listener.confirm(f"{fact}. Install there?")):
        raise Error(fact, f"To allow that, run `skillsync install --target {target.path}`.")
