"""The terms in which a graph of dependencies is solved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.skill.requirements import Requirement
from skillsync.support.errors import Error


@dataclass(eq=False, slots=True)
class GraphNode:
    """One revision: from a registry's history, or as a lock has it."""

    registry: str
    origin: Revision | Pin
    number: int | None
    requires: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.origin.name

    def __str__(self) -> str:
        label = self.origin.version or (self.origin.label if self.number else "")
        return f"{self.name} {label}".strip()


def of_revision(registry: str, revision: Revision) -> GraphNode:
    return GraphNode(registry, revision, revision.number, revision.traits.requires)


def of_pin(registry: str, pin: Pin, requires: tuple[str, ...]) -> GraphNode:
    return GraphNode(registry, pin, pin.revision, requires)


class Preference(NamedTuple):
    """What a skill prefers, and how freely the solver may give it something else."""

    preferred: GraphNode | None
    """Tried first."""
    held: GraphNode | None
    """What it has been so far, and stays at if it cannot be solved."""
    moves: Literal["freely", "if needed", "never"]
    own: Requirement | None = None
    """What the workspace itself requires of it. None for a mere dependency."""


class Dependency(NamedTuple):
    """An edge of the graph: what the node `by` requires. The workspace's own have no node."""

    need: Requirement
    registry: str
    by: GraphNode | None
    itself: bool = False
    """Asks for `by` and no other revision, so that a choice stands until it is backtracked."""


class Unsolvable(Error):
    def __init__(self, message: str, hint: str, name: str, suspects: Sequence[str]) -> None:
        """`suspects` are the skills that lead to `name`, nearest first."""
        super().__init__(message, hint)
        self.name = name
        self.suspects = suspects
        self.absent: Sequence[str] = ()
        """What the nearest suspect requires that its registry does not have."""
