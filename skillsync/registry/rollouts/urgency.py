"""Whether a roll-out is waiting for what this machine has to report, and for how many others."""

from collections.abc import Iterator

from skillsync.registry.outcomes import fleet
from skillsync.registry.outcomes.ledger_state import Ledger
from skillsync.registry.read.registry import Registry
from skillsync.registry.rollouts.stages import Stages


def crowd(registry: Registry, mine: Ledger) -> int | None:
    """Return how many machines are in the same hurry as this one, or None if it is in none.

    An owner waits to hear that a yanked revision has gone, and how the first group is faring.
    """
    sent, held = mine.shared_inventory, (mine.report and mine.report.inventory) or frozenset()
    if not (sent - held).isdisjoint(registry.known.yanks):
        return max(fleet.holding_yanked(registry.source), 1)
    return max(_first_groups(registry, {*mine.unshared_counts(), *(held - sent)}), default=None)


def _first_groups(registry: Registry, news: set[tuple[str, str]]) -> Iterator[int]:
    """Yield the size of the user's first group, for each of these revisions that is on trial."""
    if not any(registry.user in rule.people for rule in registry.rollouts.rules):
        return
    stages = Stages(registry)
    for name, tree in news:
        for revision in registry.with_tree(name, tree):
            rule = stages.rule_of(revision)
            if rule and registry.user in rule.people and stages.of(revision).is_waiting:
                yield len(rule.people)
