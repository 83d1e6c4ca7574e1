"""Who changed which roles, read from the revisions of `registry.toml` whatever tool made them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skillsync.git.objects import Commit
from skillsync.registry import registry_toml
from skillsync.registry.read import authorship
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import GROUP, Entry, Roles
from skillsync.skill import paths
from skillsync.support import clock
from skillsync.support.errors import Error


class RoleChange(NamedTuple):
    """What one commit of the branch did to the roles."""

    registry: Registry
    commit: Commit
    authors: tuple[str, ...]
    message: str
    added: tuple[Entry, ...] = ()
    removed: tuple[Entry, ...] = ()
    opens: bool = False
    """Whether it removed the last grant, which opens the registry to whoever can push."""
    problem: str | None = None
    """Why the file cannot be read at this commit, so that what it changed is unknown."""
    compared_with: str | None = None
    """If the file was damaged before this commit: the last commit at which it could be read."""

    @property
    def merged_by(self) -> str | None:
        return self.commit.author if len(self.commit.parents) > 1 else None

    def as_json(self) -> dict[str, Any]:
        return {
            "registry": self.registry.name,
            "commit": self.commit.id,
            "author": self.authors[0],
            "authors": list(self.authors),
            "merged_by": self.merged_by,
            "date": clock.format_time(self.commit.time),
            "message": self.message,
            "added": [entry.as_json() for entry in self.added],
            "removed": [entry.as_json() for entry in self.removed],
            "opens": self.opens,
            "problem": self.problem,
            "compared_with": self.compared_with,
        }


def versions(registry: Registry) -> Iterator[tuple[Commit, Roles | Error]]:
    """Yield each commit that changed the file, newest first, with its roles or their damage."""
    objects = registry.objects
    commit = objects.commit(registry.tip) if registry.tip else None
    node = objects.node(commit.tree, registry_toml.FILE) if commit else None
    while commit:
        parent = objects.commit(commit.parents[0]) if commit.parents else None
        earlier = objects.node(parent.tree, registry_toml.FILE) if parent else None
        if node != earlier:
            yield commit, _read(registry, commit.tree)
        commit, node = parent, earlier


def changes(registry: Registry, place: str | None = None) -> Iterator[RoleChange]:
    """Yield the changes of roles, newest first. With `place`, only those that bear on that folder.

    A damaged revision is yielded with its problem, and the next sound one is compared across it.
    """
    newer: tuple[Commit, Roles] | None = None
    damaged: list[RoleChange] = []
    for commit, known in versions(registry):
        if isinstance(known, Error):
            damaged.append(_credited(registry, commit)._replace(problem=known.message))
            continue
        if newer and (change := _between(registry, *newer, known, place)):
            yield change._replace(compared_with=commit.id if damaged else None)
        yield from damaged
        newer, damaged = (commit, known), []
    none = roles.read(registry_toml.parse("", registry.name).table)
    if newer and (change := _between(registry, *newer, none, place)):
        yield change
    yield from damaged


def _read(registry: Registry, tree: str) -> Roles | Error:
    try:
        return roles.read(registry_toml.in_tree(registry.objects, tree, registry.name).table)
    except Error as error:
        return error


def _between(
    registry: Registry, commit: Commit, after: Roles, before: Roles, place: str | None
) -> RoleChange | None:
    old, new = dict.fromkeys(before.entries()), dict.fromkeys(after.entries())  # ordered sets
    added = tuple(one for one in new if one not in old and _bears_on(one, after, place))
    removed = tuple(one for one in old if one not in new and _bears_on(one, before, place))
    opens = after.is_open and not before.is_open
    if not (added or removed or opens):
        return None
    return _credited(registry, commit)._replace(added=added, removed=removed, opens=opens)


def _bears_on(entry: Entry, known: Roles, place: str | None) -> bool:
    """Return whether an entry gives anyone a role on a folder. A delegate can act as anyone."""
    if place is None or entry.kind == "delegate":
        return True
    if entry.kind == "grant":
        return paths.within(place, entry.name)
    if entry.kind == "login":
        return bool(known.applying(entry.who, place))
    return any(grant.who == GROUP + entry.name for grant in known.applying(entry.who, place))


def _credited(registry: Registry, commit: Commit) -> RoleChange:
    credit = authorship.Credits(registry.objects, commit).of(registry_toml.FILE)
    return RoleChange(registry, commit, credit.authors, credit.message)
