"""Where one pass of sync wants each skill, and what it holds back."""

from dataclasses import dataclass, field

from skillsync.skill.pin import Pin
from skillsync.workspace.state.records import Override


@dataclass
class Course:
    pins: dict[str, Pin] = field(default_factory=dict)
    vetted: list[Pin] = field(default_factory=list)
    """The pins that the gate let through, unlike those that were merely found in place."""
    overrides: dict[str, Override] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    yanked: dict[str, str] = field(default_factory=dict)
    untouched: set[str] = field(default_factory=set)
    """Skills with no revision to go to, whose copies are left as they are."""
    followed: dict[str, str] = field(default_factory=dict)
    undelivered: set[str] = field(default_factory=set)
    """Skills that are held because their content could not be downloaded."""
    lacking: set[str] = field(default_factory=set)
    """What a fetch might supply, in words."""
