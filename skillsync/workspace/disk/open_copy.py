"""Rewriting the marker of a copy that is being edited."""

from contextlib import closing
from pathlib import Path

from skillsync.skill import marker, package, paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.support import files
from skillsync.workspace.disk import rolling
from skillsync.workspace.disk.staging import Staging
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state.location import Workspace


def write_marker(workspace: Workspace, step: Step, content: Marker) -> None:
    """Replace a copy's marker. It is drafted outside, so no crash leaves a draft to publish."""
    with closing(Staging(step.target.path, workspace.root)) as staging:
        draft = Path(staging.scratch(paths.MARKER))
        files.create(draft, marker.render(content), 0o444, durable=True)
        with rolling.continuing_edit(step.path):
            draft.replace(step.path / paths.MARKER)


def record_as_written(
    workspace: Workspace, step: Step, pin: Pin, safe: Package, editing: tuple[str, ...] | None
) -> None:
    """Record `safe`, which is kept elsewhere, as written, so only a later edit needs a rescue."""
    listing = package.listing(safe)
    written = Marker(pin._replace(sha256=package.digest(listing)), listing, editing)
    rolling.end_edit(step.path)
    write_marker(workspace, step, written)
