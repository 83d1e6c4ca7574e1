"""What machines have reported of their skills, as far as one reader may know it."""

from collections.abc import Sequence
from typing import Any

from skillsync.hosting import hidden_conflicts
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.outcomes import census, fleet
from skillsync.registry.outcomes.census import MACHINE_LISTS, Holder, Holdings, Usage
from skillsync.registry.revision import Revision
from skillsync.registry.roles.roles import Role
from skillsync.support import folders
from skillsync.support.errors import NotFound
from skillsync.support.formats import Table

_UNREADABLE = "skipped a report that cannot be read"


def holdings_of(backend: ServerBackend, last: Revision) -> Holdings:
    """Return who holds a skill. Only its owners are told who they are."""
    found, place = census.holdings(backend.view, last), last.location
    is_owner = backend.role_at(place) is Role.OWNER

    def shown(machines: Sequence[Holder]) -> list[Holder]:
        if is_owner:
            return list(machines)
        return sorted(
            one._replace(person=None, machine=folders.key(one.person, one.machine, last.name))
            for one in machines
        )

    def can_read(person: str) -> bool:
        return backend.roles.role(person, place) >= Role.READER

    readers = [one for one in found.reporters if can_read(one.person or "")]
    skipped = found.skipped if is_owner else [_UNREADABLE] * len(found.skipped)
    return Holdings(shown(found.holders), shown(readers), shown(found.without_inventory), skipped)


def usage_of(backend: ServerBackend, skill: Revision) -> Usage:
    """Return the use of a skill. Loads go by name, so a hidden namesake hides them too."""
    if backend.view.visible and hidden_conflicts.is_hidden(backend, skill.name):
        return Usage()
    return census.usage(backend.view, skill.names).get(skill.name, Usage())


def holders(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    for revision in backend.view.index.revisions(asked.need("name", str)):
        if revision.position == asked.need("position", int):
            told = holdings_of(backend, revision)._asdict()
            return told | {key: [one._asdict() for one in told[key]] for key in MACHINE_LISTS}
    raise NotFound("the registry has no such skill now", "Run the command again.")


def usage(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    view = backend.view
    shown = {
        name: one._asdict()
        for name, one in census.usage(view).items()
        if view.index.revisions(name, 1) and not hidden_conflicts.is_hidden(backend, name)
    }
    return {"usage": shown}


def fleet_figures(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    """Return the numbers by which a machine spaces out what it sends."""
    source = backend.served.source
    return {"machines": fleet.size(source), "holding_yanked": fleet.holding_yanked(source)}
