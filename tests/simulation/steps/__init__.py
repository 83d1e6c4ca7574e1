"""Everything that can happen. Importing a module adds its steps to `KINDS`."""

from tests.simulation.steps import (  # noqa: F401
    deprecations,
    drafts,
    edits,
    faults,
    installs,
    inventories,
    maintenance,
    projects,
    reading,
    remote,
    rollouts,
    serving,
)
from tests.simulation.steps.kinds import KINDS

__all__ = ["KINDS"]
