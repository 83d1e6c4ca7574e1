"""What one command asks of the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.state.manifest import Manifest


@dataclass(frozen=True)
class InstallRequest:
    manifest: Manifest
    """As it should be afterwards."""
    only: frozenset[str] | None = None
    """The skills that may change, beside those of `renewed`. None is all of them."""
    refresh: frozenset[str] = frozenset()
    """Skills to move to the newest that their entries allow."""
    renewed: frozenset[tuple[str, str]] = frozenset()
    """The keys of subscriptions to resolve afresh."""
    chosen: Mapping[str, Pin] = field(default_factory=dict)
    """Revisions that the command has already picked."""
    insisted: frozenset[str] = frozenset()
    """Skills without which the command is refused, before anything changes."""
    dropped: frozenset[str] = frozenset()
    """Skills to remove even if they are being edited."""
    skipped: tuple["Problem", ...] = ()


class Problem(NamedTuple):
    name: str
    error: Error
    fails: bool
    """Whether it fails the command. A skill broken upstream and never installed does not."""
