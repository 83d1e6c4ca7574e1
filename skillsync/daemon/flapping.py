"""Giving way to another daemon that keeps the same workspace, such as a container's.

The two have their own caches and trust, so they can want different revisions, and each would undo
the other for ever. The one that would take a copy back gives way first.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from skillsync.skill.pin import Pin
from skillsync.workspace.disk.steps import Step

_ROUNDS_BACK = 2
_ROUNDS_FORWARD = 4
# A missing copy shows no sign of who took it, and a person may well delete one a few times.
_ROUNDS_MISSING = 10
_SECONDS_BETWEEN_CHANGES = 300
_SECONDS_BETWEEN_DELETIONS = 5


@dataclass
class _Repeats:
    wanted: Pin | None
    rounds: int = 0
    last_round: float = 0
    is_flapping: bool = False


class FlapDetector:
    def __init__(self) -> None:
        self._repeats: dict[Path, _Repeats] = {}

    def flapping(self) -> dict[Path, Pin | None]:
        """Return the copies to leave alone, each with the revision that it is not to be given."""
        return {path: one.wanted for path, one in self._repeats.items() if one.is_flapping}

    def observe(
        self, steps: Iterable[Step], held: Collection[str], yanked: Collection[str]
    ) -> None:
        """Count how often a pass has had to make the same change. A yank never gives way."""
        now = time.monotonic()
        for step in steps:
            repeats = self._repeats.get(step.path)
            if repeats and repeats.is_flapping and step.name in held:
                continue
            if repeats is None or repeats.wanted != step.wanted:
                self._repeats[step.path] = _Repeats(step.wanted)
            elif step.action in ("install", "update", "remove") and step.name not in yanked:
                rounds, seconds = _limits(step)
                repeats.rounds = repeats.rounds + 1 if now - repeats.last_round < seconds else 1
                repeats.last_round = now
                repeats.is_flapping = repeats.rounds >= rounds
            elif now - repeats.last_round > _SECONDS_BETWEEN_CHANGES:
                repeats.is_flapping = False  # the copy is as wanted, and has been let be


def _limits(step: Step) -> tuple[int, float]:
    """Return after how many rounds to give way, and how close together they must come."""
    if step.installed is None:
        return _ROUNDS_MISSING, _SECONDS_BETWEEN_DELETIONS
    is_forward = step.wanted and (step.wanted.revision or 0) > (step.installed.pin.revision or 0)
    return _ROUNDS_FORWARD if is_forward else _ROUNDS_BACK, _SECONDS_BETWEEN_CHANGES
