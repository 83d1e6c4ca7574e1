"""The roles that a change needs."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry import policy, reader
from skillsync.registry.access import agents
from skillsync.registry.access.differences import Differences, SkillChange
from skillsync.registry.access.roles import Role, Roles
from skillsync.registry.index import Index
from skillsync.registry.policy import Policy
from skillsync.registry.revision import Revision
from skillsync.skill import declared, paths, reference, scripts, tree
from skillsync.skill.package import Package
from skillsync.support import words
from skillsync.support.errors import BadSkill, UsageError

_DELEGATED_KEYS = ("grants", "yanked", "allowed", "format")
# A revision, a version or a range. A commit or a branch can be a proposal that nobody accepted.
_ON_THE_BRANCH = re.compile(r"r[0-9]+|[0-9]{1,3}|([\^~<>=*]|v?[0-9]+\.)[^/]*")


class Demand(NamedTuple):
    role: Role
    folder: str
    action: str


class Demands:
    """For successive changes to one registry. `index` is as it stood before the first of them."""

    def __init__(self, objects: Objects, index: Callable[[], Index], root_name: str) -> None:
        self.load = lru_cache(maxsize=4)(partial(_load, objects))
        self._objects = objects
        self._open_index = index
        self._root_name = root_name
        self._unread: list[SkillChange] = []
        self._since: dict[str, list[Revision]] = {}

    def of_files(self, found: Differences) -> Iterator[Demand]:
        homes = {path: agents.home_of(path) for path in found.others}
        if loose := [path for path, home in homes.items() if home is None]:
            yield Demand(Role.OWNER, "", f"changing {words.some(loose, 3)}, outside any skill,")
        for home in dict.fromkeys(filter(None, homes.values())):
            yield Demand(Role.EDITOR, home, f"changing the agent {paths.base(home)}")
        for change in found.skills:
            yield from self._of_skill(change)

    def note(self, found: Differences) -> None:
        """Before `of_files`, since skills that arrive together can depend on each other."""
        self._unread += found.skills

    def of_policy(self, old: Policy, new: Policy, before: Roles, after: Roles) -> Iterator[Demand]:
        if old.content == new.content:
            return
        demands = [
            Demand(Role.OWNER, grant.folder, f"changing the role of {grant.who}")
            for grant in {*before.grants} ^ {*after.grants}
        ]
        demands += [
            Demand(Role.OWNER, one.folder, f"allowing the finding {one.finding}")
            for one in {*before.allowed} ^ {*after.allowed}
        ]
        for yank in {*old.yanks.values()} ^ {*new.yanks.values()}:
            homes = self._homes(yank.name, yank.tree) or [""]
            demands += [Demand(Role.OWNER, home, f"yanking {yank.name}") for home in homes]
        keys = {*old.table.data, *new.table.data}.difference(_DELEGATED_KEYS)
        others = sorted(key for key in keys if old.table.data.get(key) != new.table.data.get(key))
        if others or not demands:
            what = f"{words.some(others)} in " if others else ""
            demands.append(Demand(Role.OWNER, "", f"changing {what}{policy.FILE}"))
        yield from sorted(demands)

    def has_scripts(self, handle: str) -> str | None:
        files = self.load(handle)
        return "its files cannot be checked" if files is None else scripts.evidence(files)

    def _of_skill(self, change: SkillChange) -> Iterator[Demand]:
        old, new = self._read(change.before, change.path), self._read(change.after, change.path)
        skill = new or old
        assert skill is not None
        doing = f"{'publishing' if new else 'unpublishing'} {skill.name}"
        signs = (self.has_scripts(handle) for handle in (change.after, change.before) if handle)
        if sign := next(filter(None, signs), None):
            yield Demand(Role.OWNER, change.path, f"{doing}, which has scripts ({sign}),")
        elif reached := self._scripts_reached(change):
            yield Demand(Role.OWNER, change.path, f"{doing}, which now requires {reached},")
        else:
            yield Demand(Role.EDITOR, change.path, doing)
        if new and not self._keeps_name(old, new):
            # Workspaces ask by name, so taking one is a change to whoever holds or held it.
            role = Role.OWNER if sign else Role.EDITOR
            for home in self._homes(new.name):
                if home != change.path:
                    yield Demand(role, home, f"using the name {new.name}, which belongs to {home},")

    def _keeps_name(self, old: Revision | None, new: Revision) -> bool:
        if old and old.problem:  # it kept its earlier name, whatever its SKILL.md claimed
            old = self._index.at(old.path)
        return old is not None and old.name == new.name

    def _scripts_reached(self, change: SkillChange) -> str | None:
        pending = sorted(self._requirements(change.after) - self._requirements(change.before))
        seen = set(pending)
        while pending:
            written = pending.pop()
            handles = self._candidates(written)
            if handles is None:
                return f"{written}, which cannot be checked for scripts"
            for handle in handles:
                if self.has_scripts(handle):
                    return f"{written}, with scripts"
                further = self._requirements(handle) - seen
                pending += sorted(further)
                seen |= further
        return None

    def _candidates(self, requirement: str) -> list[str] | None:
        """The trees that it could resolve to, or None if they may lie off this branch."""
        try:
            wanted = reference.parse(requirement)
        except UsageError:
            return None
        if wanted.registry or (wanted.which and not _ON_THE_BRANCH.fullmatch(wanted.which)):
            return None
        # A constraint can pick any revision that there has been.
        known = self._index.revisions if wanted.which else self._index.placed
        found = (*known(wanted.name), *self._lately(wanted.name))
        return sorted({one.tree for one in found if one.tree})

    def _homes(self, name: str, handle: str | None = None) -> list[str]:
        """Where skills of this name are, or last were; with `handle`, those that have had it."""
        lately = self._lately(name)
        ends = [*self._index.placed(name), *self._index.unpublished(name), *lately]
        if handle and len(ends) > 1:
            had = {
                one.path for one in (*self._index.revisions(name), *lately) if one.tree == handle
            }
            # Otherwise one of them has moved since, and could be any of these.
            if had and had <= {end.path for end in ends}:
                ends = [end for end in ends if end.path in had]
        return list(dict.fromkeys(end.location for end in ends))

    def _lately(self, name: str) -> list[Revision]:
        """What the changes have brought, which the index does not know."""
        for change in self._unread:
            if skill := self._read(change.after, change.path):
                self._since.setdefault(skill.name, []).append(skill)
        self._unread.clear()
        return self._since.get(name, [])

    def _requirements(self, handle: str | None) -> set[str]:
        return declared.requirements((self.load(handle) if handle else None) or {})

    def _read(self, handle: str | None, path: str) -> Revision | None:
        return reader.read(self._objects, handle, path, self._root_name) if handle else None

    @cached_property
    def _index(self) -> Index:
        return self._open_index()


def _load(objects: Objects, handle: str) -> Package | None:
    try:
        return tree.load(objects, handle)
    except BadSkill:
        return None
