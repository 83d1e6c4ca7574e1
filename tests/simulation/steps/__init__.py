"""Everything that can happen. Importing a module adds its steps to `KINDS`."""

from tests.simulation.steps import drafts, edits, faults, installs, maintenance, projects, reading
from tests.simulation.steps.kinds import KINDS

__all__ = ["KINDS", "drafts", "edits", "faults", "installs", "maintenance", "projects", "reading"]
