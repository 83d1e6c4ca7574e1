"""Counting the skills of one run as successes or failures, as `skillsync outcome` would."""

from collections.abc import Iterator
from contextlib import contextmanager

from skillsync.git.source import Source
from skillsync.registry.outcomes import ledger
from skillsync.registry.outcomes.ledger_state import ME
from skillsync.runtime.unit import RunnableSkill
from skillsync.support import events
from skillsync.support.errors import Error


class RunOutcomes:
    """One outcome for each revision. One that runs several times succeeds if it always does."""

    def __init__(self) -> None:
        self._by_source: dict[Source, dict[tuple[str, str], bool]] = {}

    def add(self, unit: RunnableSkill, *, success: bool) -> None:
        if unit.is_published and unit.tree:
            known, key = self._by_source.setdefault(unit.source, {}), (unit.name, unit.tree)
            known[key] = success and known.get(key, True)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record the outcomes when the block ends or fails, but not when it is interrupted."""
        try:
            yield
        except Error:
            self._save()
            raise
        self._save()

    def _save(self) -> None:
        for source, outcomes in self._by_source.items():
            try:
                with ledger.editing(source) as counts:
                    for (name, tree), success in outcomes.items():
                        counts.record(ME, name, tree, success=success)
            except (Error, OSError) as error:  # the caller needs the run's own result more
                events.warn(f"the outcome of this run was not recorded: {error}")
