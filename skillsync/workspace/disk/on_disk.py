"""What the targets already hold of a skill."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skillsync.skill import marker
from skillsync.skill.marker import Marker
from skillsync.skill.package import File, Listing, Package
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.disk import survey
from skillsync.workspace.state.targets import Target


def marker_in(folder: Path, name: str | None = None) -> Marker | None:
    """Return a copy's marker, or None if it is absent or damaged."""
    try:
        return marker.read(folder, name or folder.name)
    except Error:
        return None


def read_files(folder: Path, written: Listing) -> Package:
    return {
        path: File((folder / path).read_bytes(), one.executable) for path, one in written.items()
    }


def pin_of(name: str, targets: Sequence[Target]) -> Pin | None:
    return next((found.unclaimed for _, found in _markers(name, targets)), None)


def holds(pin: Pin, targets: Sequence[Target]) -> bool:
    """Return whether a target has `pin` intact. A marker alone can arrive with a pull."""
    copies = _markers(pin.name, targets)
    return any(found.pin == pin and survey.take(at, found.files).is_intact for at, found in copies)


def _markers(name: str, targets: Sequence[Target]) -> Iterator[tuple[Path, Marker]]:
    for folder in (target.path / name for target in targets):
        if found := marker_in(folder):
            yield folder, found
