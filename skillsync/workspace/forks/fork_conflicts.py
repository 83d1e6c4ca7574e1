"""Leaving a fork's conflicts with upstream in its installed copy, as an edit's are left."""

import shlex

from skillsync.git import merge
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.read.pool import Found, Pool
from skillsync.skill import package
from skillsync.skill.marker import Marker
from skillsync.workspace.commands import editing
from skillsync.workspace.commands.publish_edits import Conflict
from skillsync.workspace.disk import tracked
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state import location
from skillsync.workspace.state.workspace_state import WorkspaceState


def leave_for_settling(
    fork: Found, merged: merge.Merged, label: str, options: PublishOptions
) -> Conflict:
    """Open the fork's copy, here or in the user's own workspace, with the marked files in it.

    Where it is not installed, or is already edited, nothing is written. Returns what to report.
    """
    name, registry = fork.revision.name, fork.registry.name
    to = ["--to", options.to] if options.to else []
    again = shlex.join(["skillsync", "fork", "--update", name, *to])
    install = shlex.join(["skillsync", "install", name, "--from", registry])
    hint = f"To settle that in an installed copy, run `{install}` and then `{again}`."
    for workspace in dict.fromkeys([location.find(), location.find(is_global=True)]):
        if not workspace.manifest.exists():
            continue
        with editing.opened(workspace, dry_run=options.dry_run) as stored:
            if not (copies := _copies(stored, fork)):
                continue
            flag = "-g " if workspace.is_global else ""
            publish = shlex.join(["skillsync", "publish", *flag.split(), name, *to])
            if edited := next(filter(editing.is_edited, copies), None):
                hint = (
                    f"{edited.path} is being edited, so it was left alone. Finish with `{publish}` "
                    f"or `skillsync edit {flag}{name} --discard`, then run `{again}`."
                )
            elif options.dry_run:
                hint = f"Without --dry-run, the marked files are left in {copies[0].path}."
            else:
                _open(stored, copies[0], fork, merged)
                hint = f"Settle that in {copies[0].path}, then run `{publish}`."
            break
    return Conflict.of(name, merged, label, hint)


def _copies(stored: WorkspaceState, fork: Found) -> list[Step]:
    """Return the copies of the fork, and none of a namesake such as upstream's."""
    current = Pool().config.current
    return [
        step
        for step in editing.copies(stored, fork.revision.name)
        if step.wanted
        and current(stored.manifest.parse(step.wanted.registry)).repository
        == fork.registry.source.repository
    ]


def _open(stored: WorkspaceState, step: Step, fork: Found, merged: merge.Merged) -> None:
    """Make the copy an edit of the fork's current revision, to which upstream's files belong."""
    assert step.wanted is not None and step.found is not None
    tracked.check_untracked(step.path, stored.manifest)
    listing = package.listing(merged.files | fork.registry.files(fork.revision))
    pin = fork.revision.pin(step.wanted.registry, package.digest(listing))
    saved = tuple(path for path in step.found.foreign if path not in listing)
    editing.replace_copy(stored.workspace, step, merged.files, Marker(pin, listing, saved))
