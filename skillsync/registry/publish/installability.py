"""Whether revisions about to be published will install and run. Plain skills skip all this."""

from collections.abc import Collection, Iterator, Sequence

from skillsync.registry.forks import record
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.metadata.traits import CONTRACT_FILE
from skillsync.support import events
from skillsync.support.errors import Error


def problems(
    registry: Registry,
    changes: Sequence[tuple[Revision, Revision | None]],
    sent: Collection[str] = (),
) -> Iterator[tuple[str, Error]]:
    """Yield each skill's name and why it would not work.

    A change is a new and an old revision. `sent` names all the skills of the command.
    """
    objects = registry.objects

    def has_contract(revision: Revision | None) -> bool:
        return bool(revision and revision.tree and objects.node(revision.tree, CONTRACT_FILE))

    asking = [pair for pair in changes if pair[0].traits.requires or any(map(has_contract, pair))]
    if not asking:
        return
    # These load the solver and the schema comparison, which plain skills do not need.
    from skillsync.registry.publish import contracts
    from skillsync.registry.solver import programs
    from skillsync.registry.solver.installable import PublishedTogether

    own = [pair for pair in asking if not objects.node(pair[0].tree or "", record.FILE)]  # no forks
    skills = {*sent, *(name for pair in own for name in programs.doubtful(*pair))}
    arrivals = PublishedTogether(registry, [new for new, _ in changes], skills)
    found = arrivals.programs.found
    if required := {new.name: found[new.tree] for new, _ in asking if new.tree in found}:
        events.note(programs.describe(required))
    for new, old in asking:
        try:
            needed = arrivals.closure(new.name)
            if has_contract(new) or has_contract(old):
                contracts.check(registry, new, old, needed)
        except Error as error:
            yield new.name, error
