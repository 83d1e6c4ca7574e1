"""The changes of roles in the registries that the user can see from where they stand."""

from collections.abc import Sequence
from itertools import islice

from skillsync.registry import cache
from skillsync.registry.roles import role_history
from skillsync.registry.roles.role_history import RoleChange
from skillsync.support import events
from skillsync.workspace.browse import authors, browse
from skillsync.workspace.browse.browse import Scope


@cache.self_mending
def log(
    scope: Scope, text: str | None, most: int | None = None, by: Sequence[str] = ()
) -> list[RoleChange]:
    """Return the changes that bear on one skill, or all, newest first. `by` names their authors."""
    place = None
    if text is None:
        registries = browse.registries(scope)
    else:
        known = scope.pool()
        registry, skill = known.find(*browse.parse_reference(known, scope, text))
        registries, place = [registry], skill.location
    fits = authors.matcher(by)

    def is_wanted(change: RoleChange) -> bool:
        if fits((*change.authors, change.commit.author)):
            return True
        if change.problem:
            events.warn(f"the roles at {change.commit.id[:7]} are unknown: {change.problem}")
        return False

    found: list[RoleChange] = []
    for registry in registries:
        if not registry.has_history:
            events.warn(f"{registry.name} is not a Git repository, so it keeps no history of roles")
        found += islice(filter(is_wanted, role_history.changes(registry, place)), most)
    if len(registries) > 1:
        found.sort(key=lambda change: change.commit.time, reverse=True)
    return found[:most]
