"""Everything that can happen. Importing a module adds its steps to `KINDS`."""

from tests.simulation.steps import (  # noqa: F401
    drafts,
    edits,
    faults,
    installs,
    maintenance,
    projects,
    reading,
    remote,
    serving,
)
from tests.simulation.steps.kinds import KINDS

__all__ = ["KINDS"]
