"""Finding what this machine holds, in all its workspaces, for the registries that ask."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import contact
from skillsync.registry.outcomes import ledger, reporting
from skillsync.registry.read.pool import Pool
from skillsync.skill import marker
from skillsync.support import events
from skillsync.support.errors import Error, Failure, RemoteError
from skillsync.workspace.disk import survey
from skillsync.workspace.state import manifest, records
from skillsync.workspace.state.records import Record


class Copies(NamedTuple):
    held: dict[str, set[tuple[str, str]]]
    """By repository, the name and tree of each copy."""
    unsure: set[str]
    """The trees that a workspace has had and may still have, since it cannot be read now."""


def update_reports() -> None:
    """Put the latest loads and inventory in this machine's reports. Only the cache is read."""
    reporting.add_loads()
    pool, known = Pool(cached=True), list(records.every())
    read = cache(lambda: copies(pool, known))
    for source in _sources(pool, known):
        try:
            if reporting.needs_inventory(pool, source):
                held = frozenset(read().held[source.repository])
                reporting.set_inventory(pool, source, held, read().unsure)
        except RemoteError:  # it has not been fetched yet
            continue
        except Failure as error:
            events.warn(f"no inventory was taken for {source.name}: {error}")


def notices(*, to_person: bool = True) -> list[str]:
    """Return what the user is still to be told of what is shared."""
    told = (reporting.notice(source, to_person=to_person) for source in ledger.with_inventory())
    return [text for text in told if text]


def copies(pool: Pool, known: list[Record]) -> Copies:
    """Read the marker of every copy in these workspaces, which tells what is really there."""
    found = Copies(defaultdict(set), set())

    @cache
    def repository(address: str, root: Path) -> str:
        return pool.reachable(source_syntax.parse(address, root)).repository

    for record in known:
        root = record.workspace.root
        if not root.exists():  # it is unmounted, or has moved
            found.unsure.update(record.approved)
        for target in record.targets:
            for name in _listed(target, record, found):
                try:
                    if copy := marker.read(target / name, name):
                        found.held[repository(copy.pin.registry, root)].add((name, copy.pin.tree))
                except (Error, OSError):
                    found.unsure.update(record.approved)
    return found


def _listed(target: Path, record: Record, found: Copies) -> list[str]:
    try:
        return survey.listed(target)
    except OSError:
        found.unsure.update(record.approved)
        return []


def _sources(pool: Pool, known: list[Record]) -> list[Source]:
    """Return the registries in use, and those that were told of an inventory before."""
    sources = ledger.with_inventory()
    for record in known:
        with suppress(Error, OSError):  # its pass reports that
            sources += manifest.load(record.workspace.manifest).sources().values()
    reachable = {one.repository: one for one in map(pool.reachable, sources) if one.has_history}
    return [one for one in reachable.values() if contact.may_contact(one, pool.config)]
