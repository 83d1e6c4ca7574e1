"""Namesakes in other folders that an agent loads in place of an installed copy."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.skill import paths
from skillsync.skill.marker import Marker
from skillsync.skill.pin import Pin
from skillsync.workspace.disk import on_disk, survey
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state import precedence


class Shadow(NamedTuple):
    agent: str
    path: Path
    pin: Pin | None
    """None for an unmanaged skill."""

    @property
    def is_certain(self) -> bool:
        """Whether the agent always takes this one, and does not just take either."""
        return precedence.SEARCHES[self.agent].is_ordered

    @property
    def label(self) -> str:
        return self.pin.label if self.pin else "unmanaged"

    def as_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "location": str(self.path),
            "managed": self.pin is not None,
            "revision": self.pin and self.pin.revision,
            "certain": self.is_certain,
        }


class Finder:
    def __init__(self, rivals: Mapping[Path, Mapping[str, Sequence[Path]]]) -> None:
        """`rivals` has, for each of a workspace's targets, the folders that each agent prefers."""
        self._rivals = rivals
        self._exists = cache(os.path.isdir)

    def find(self, copy: Step) -> list[Shadow]:
        """Return what each agent loads in place of a copy, if that has other content."""
        if copy.installed is None:
            return []
        found = []
        for agent, folders in self._rivals[copy.target.path].items():
            places = (folder / copy.name for folder in filter(self._exists, folders))
            namesakes = [path for path in places if os.path.isfile(f"{path}/{paths.SKILL_FILE}")]
            for path in namesakes[:1] if precedence.SEARCHES[agent].is_ordered else namesakes:
                theirs = on_disk.marker_in(path)
                is_reported = theirs and path.parent in self._rivals  # as a copy in its own right
                if not (is_reported or _is_same(copy, path, theirs)):
                    found.append(Shadow(agent, path, theirs.pin if theirs else None))
                    break
        return found


def _is_same(copy: Step, other: Path, theirs: Marker | None) -> bool:
    assert copy.installed is not None and copy.found is not None
    if other.resolve() == copy.path:
        return True
    if not copy.found.is_intact:
        return False
    if theirs:
        is_same_revision = theirs.pin.sha256 == copy.installed.pin.sha256
        return is_same_revision and survey.take(other, theirs.files).is_intact
    return on_disk.is_identical(other, copy.installed.pin)
