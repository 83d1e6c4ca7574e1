"""Disabling a skill for this user on this machine, and enabling it again."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from skillsync.registry import cache
from skillsync.skill import reference
from skillsync.support import events, words
from skillsync.support.errors import Error
from skillsync.workspace.commands import editing, operations
from skillsync.workspace.disk import tracked
from skillsync.workspace.driver import driver
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.resolve.policy import SWITCH
from skillsync.workspace.state import lock_graph, records
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState


@cache.self_mending
def disable(workspace: Workspace, typed: Sequence[str], *, dry_run: bool = False) -> Report:
    """Take skills out of the targets, and keep them out until they are enabled."""
    workspace = _meant(workspace, typed)
    with editing.opened(workspace, dry_run=dry_run) as stored:
        stored.require_manifest()
        names = operations.installed_names(typed, stored.known_skills())
        _check_removable(stored, names)
        _check_unneeded(stored, names)
        options = InstallOptions(dry_run=dry_run, cached=True)
        report = _switch(stored, stored.record.disabled | names, names, options)
    if not workspace.is_global and (own := sorted(names & _enabled_for_user())):
        events.warn(
            f"you also have {words.some(own)} in your own workspace, which agents load here; "
            f"`skillsync disable -g {shlex.join(own)}` switches that off in every folder"
        )
    return report


@cache.self_mending
def enable(workspace: Workspace, typed: Sequence[str], *, dry_run: bool = False) -> Report:
    """Put disabled skills back, with any that they require and the files that they had saved."""
    with editing.opened(_meant(workspace, typed), dry_run=dry_run) as stored:
        stored.require_manifest()
        named = operations.installed_names(typed, _known(stored))
        names = frozenset(lock_graph.reached(stored.synced_entries(), named))
        options = InstallOptions(dry_run=dry_run)
        return _switch(stored, stored.record.disabled - names, names, options)


def _switch(
    stored: WorkspaceState, disabled: frozenset[str], names: frozenset[str], options: InstallOptions
) -> Report:
    """Record what is disabled, and then bring the copies of `names` into line."""
    record = replace(stored.record, disabled=disabled)
    if options.dry_run:
        stored.record = record
    else:
        stored.save_record(record)
    return driver.run_locked(stored, SWITCH, lambda job: job.request._replace(only=names), options)


def _meant(workspace: Workspace, typed: Sequence[str]) -> Workspace:
    """Return the user's own workspace if the skills are there and not in the project."""
    if workspace.is_global:
        return records.of_user().workspace
    names = {reference.parse(text).name for text in typed}
    if names & _known(WorkspaceState(workspace)):
        return workspace
    user = _user()
    if not names <= _known(user):
        return workspace
    events.note(
        f"This applies to every folder, as {words.some(sorted(names))} came with -g or join"
    )
    return user.workspace


def _user() -> WorkspaceState:
    return WorkspaceState(records.of_user().workspace)


def _known(stored: WorkspaceState) -> set[str]:
    return stored.known_skills() | stored.record.disabled


def _enabled_for_user() -> set[str]:
    user = _user()
    return user.synced_entries().keys() - user.record.disabled


def _check_removable(stored: WorkspaceState, names: Collection[str]) -> None:
    """Refuse if a copy is made of tracked files, or holds an edit that is meant to stay."""
    flag = " -g" if stored.workspace.is_global else ""
    if stored.manifest.vendor:
        raise Error(
            f"{min(names)} is vendored, so disabling it would change tracked files",
            f"To remove it for everyone, run `skillsync uninstall{flag} {min(names)}`.",
        )
    for name in sorted(names):
        for step in editing.copies(stored, name):
            tracked.check_untracked(step.path, stored.manifest)
            if step.is_draft:
                raise Error(
                    f"{step.path} holds an edit that is not published, so nothing was disabled",
                    f"First run `skillsync publish{flag} {name}` or "
                    f"`skillsync edit{flag} {name} --discard`.",
                )


def _check_unneeded(stored: WorkspaceState, names: frozenset[str]) -> None:
    """Refuse to disable what a skill that stays enabled requires."""
    entries = stored.synced_entries()
    users = {user for name in names for user in lock_graph.users(entries, name)}
    if staying := sorted(users - names - stored.record.disabled):
        needed = sorted(names & lock_graph.reached(entries, staying))
        flag = " -g" if stored.workspace.is_global else ""
        raise Error(
            f"{words.some(staying)} cannot work without {words.some(needed)}",
            f"To switch them off together, run "
            f"`skillsync disable{flag} {shlex.join([*sorted(names), *staying])}`.",
        )
