"""Everything that can happen. Importing a module adds its steps to `KINDS`."""

from tests.simulation.steps import drafts, edits, installs, mishaps, projects, reading, upkeep
from tests.simulation.steps.kinds import KINDS

__all__ = ["KINDS", "drafts", "edits", "installs", "mishaps", "projects", "reading", "upkeep"]
