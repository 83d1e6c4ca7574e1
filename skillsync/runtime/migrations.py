"""Which migrations bring a state from the version that wrote it to the one about to run."""

from skillsync.runtime.unit import Unit
from skillsync.skill.contract import contract, series
from skillsync.skill.contract.contract import Migration, State
from skillsync.support.errors import Error


def needed(unit: Unit, declared: State, written_by: str | None) -> list[Migration]:
    """Return the migrations to run, in order, or raise if none leads to this version."""
    start, end = series.of(written_by), series.of(unit.about.version)
    route = declared.route(start, end)
    if route is not None:
        return route
    written = f"the state of {unit.name} was written by {written_by or 'an unlabelled revision'}"
    afresh = f"or start afresh with `skillsync state clear {unit.name} --key KEY`."
    if start > end:
        raise Error(
            f"{written}, and is left as it is: running {unit} on it would be a downgrade",
            f"Run {unit.name}@{written_by} or later, {afresh}",
        )
    raise Error(
        f"{written}, and is left as it is: {unit} declares no migration from {start} to {end}",
        f"Publish one under [[state.migrations]] in its {contract.FILE}, {afresh}",
    )
