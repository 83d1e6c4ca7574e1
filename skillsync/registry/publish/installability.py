"""Whether revisions about to be published will install and run. Plain skills skip all this."""

from collections.abc import Iterator, Sequence

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.metadata.traits import CONTRACT_FILE
from skillsync.support.errors import Error


def problems(
    registry: Registry, changes: Sequence[tuple[Revision, Revision | None]]
) -> Iterator[tuple[str, Error]]:
    """Yield each skill's name and why it would not work. A change is a new and an old revision."""
    objects = registry.objects

    def has_contract(revision: Revision | None) -> bool:
        return bool(revision and revision.tree and objects.node(revision.tree, CONTRACT_FILE))

    asking = [pair for pair in changes if pair[0].traits.requires or any(map(has_contract, pair))]
    if not asking:
        return
    # These load the solver and the schema comparison, which plain skills do not need.
    from skillsync.registry.publish import contracts
    from skillsync.registry.solver.installable import PublishedTogether

    arrivals = PublishedTogether(registry, [new for new, _ in changes])
    for new, old in asking:
        try:
            needed = arrivals.closure(new.name)
            if has_contract(new) or has_contract(old):
                contracts.check(registry, new, old, needed)
        except Error as error:
            yield new.name, error
