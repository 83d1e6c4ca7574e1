"""What the targets already hold of a skill."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from skillsync.skill import marker
from skillsync.skill.marker import Marker
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.disk import survey
from skillsync.workspace.state.targets import Target


def pin_of(name: str, targets: Sequence[Target]) -> Pin | None:
    return next((found.unclaimed for _, found in _markers(name, targets)), None)


def holds(pin: Pin, targets: Sequence[Target]) -> bool:
    """A marker can arrive with a pull, so only the files show that nothing new would come."""
    seen = (survey.take(at, m.files) for at, m in _markers(pin.name, targets) if m.pin == pin)
    return any(not (one.edited or one.missing) for one in seen)


def _markers(name: str, targets: Sequence[Target]) -> Iterator[tuple[Path, Marker]]:
    for folder in (target.path / name for target in targets):
        try:
            if found := marker.read(folder, name):
                yield folder, found
        except Error:
            continue
