"""Finding the skills whose users a change would give scripts through a dependency.

The answer comes from comparing what each skill can bring with it before and after the change. So
it does not matter which came first, the requirement or the script, or how the script arrived.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from skillsync.registry.read import lookup, renames, which
from skillsync.registry.read.index import Index
from skillsync.registry.revision import Revision
from skillsync.registry.solver import offers
from skillsync.registry.yanks import Yanks
from skillsync.skill import paths, requirements, versions
from skillsync.skill.reference import Reference
from skillsync.support.errors import BadSkill

History = list[Revision]
"""The revisions of one skill, newest first."""


class Exposure(NamedTuple):
    skill: Revision
    """The skill whose users are affected."""
    requirement: str
    """As the skill, or one of its dependencies, wrote it."""
    helper: Revision | None
    """The skill that has the scripts. None when the requirement cannot be checked."""

    @property
    def consent(self) -> str | None:
        """The id with which `access allow` agrees to the helper's scripts."""
        if self.helper is None:
            return None
        named = f"scripts\0{self.helper.name}\0{self.helper.location}"
        return hashlib.sha256(named.encode(errors="replace")).hexdigest()[:16]


class Reachable(NamedTuple):
    """Everything that some revisions can bring with them."""

    revisions: dict[renames.Key, tuple[str, History]]
    """For each, the requirement that can resolve to it, and its skill's history."""
    unchecked: set[str]
    """Requirements that name another registry, a commit, a tag or a branch."""


class DependencyGraph:
    """The dependencies of a registry at one moment."""

    def __init__(self, index: Index, yanked: Yanks) -> None:
        self.index = index
        self._yanked = yanked
        self._lookup = lookup.Lookup()  # it follows a skill out of the folder that is required
        self._lookup.index = index
        self.histories = cache(partial(_histories, index))
        self._candidates: dict[str, list[tuple[Revision, History]] | None] = {}

    def with_dependents(self, names: Iterable[str]) -> set[str]:
        """Return the names, and those of all skills that have ever needed one, even indirectly."""
        found = set(names)
        pending = list(found)
        while pending:
            further = renames.requiring(self.index, pending.pop()) - found
            found |= further
            pending += further
        return found

    def newest(self, history: History) -> list[Revision]:
        """Return the current revision, and the one that stands in for it if it cannot be used."""
        return [*history[:1], *self._usable(history)[:1]]

    def followed(self, history: History) -> list[Revision]:
        """Return the revisions at which `sync` keeps people: also each major version's last."""
        usable, ranges = self._usable(history), list[str]()
        for label in (revision.version for revision in reversed(usable) if revision.version):
            caret = versions.caret(label)
            if caret and not any(versions.allows(known, label) for known in ranges):
                ranges.append(caret)
        last = [revision for caret in ranges for revision in which.by_version(usable, caret)[:1]]
        return [*self.newest(history), *last]

    def reach(self, roots: Iterable[Revision]) -> Reachable:
        """Return every revision that the solver could choose for the roots' dependencies."""
        found = Reachable({}, set())
        pending = list(roots)
        while pending:
            for written in pending.pop().traits.requires:
                if written not in self._candidates:
                    self._candidates[written] = self._find_candidates(written)
                candidates = self._candidates[written]
                if candidates is None:
                    found.unchecked.add(written)
                for revision, history in candidates or ():
                    if renames.key(revision) not in found.revisions:
                        found.revisions[renames.key(revision)] = written, history
                        pending.append(revision)
        return found

    def _find_candidates(self, written: str) -> list[tuple[Revision, History]] | None:
        try:
            need = requirements.parse(written)
        except BadSkill:
            return None
        histories = [history for history in self.histories(need.name) if history[0].tree]
        if need.folder:
            fitting = lookup.in_folder([history[0] for history in histories], need.folder)
            fitting = fitting or self._lookup.matches(Reference(need.name, folder=need.folder))
            ids = {skill.id for skill in fitting}
            histories = [history for history in histories if history[0].id in ids]
        return [
            (revision, history)
            for history in histories
            for revision in offers.ranked(need.which, self._usable(history))
        ]

    def _usable(self, history: History) -> list[Revision]:
        return [one for one in history if one.is_usable(self._yanked)]


def _histories(index: Index, name: str) -> list[History]:
    """Return the history of each skill of this name, unpublished ones too."""
    return [index.history(end) for end in renames.ends(index, name)]


def exposures(
    before: DependencyGraph,
    after: DependencyGraph,
    changed: Iterable[str],
    has_scripts: Callable[[Revision], bool],
) -> Iterator[Exposure]:
    """Yield the scripts that newly reach each skill. `changed` names the skills that differ."""
    for name in sorted(after.with_dependents(changed)):
        for history in after.histories(name):
            earlier = _earlier(before, history[0])
            pairs = (
                (before.newest(earlier), after.newest(history)),
                (before.followed(earlier), after.followed(history)),
            )
            for old, new in pairs:
                gained = _gained(before.reach(old), after.reach(new), has_scripts)
                yield from (Exposure(history[0], *one) for one in gained)


def _earlier(before: DependencyGraph, end: Revision) -> History:
    """Return a skill's history before the change. Consent does not follow it to another folder."""
    for history in (one for name in end.names for one in before.histories(name)):
        was = history[0]
        if end.tree is None and was.id in (end.id, end.previous):
            return history
        if end.tree and was.tree and was.location == end.location:
            return history
        is_beside = paths.parent(was.location) == paths.parent(end.location)
        if is_beside and was.name != end.name and was.name in end.naming.former[-1:]:
            return history
    return []


def _gained(
    old: Reachable, new: Reachable, has_scripts: Callable[[Revision], bool]
) -> Iterator[tuple[str, Revision | None]]:
    """Yield each requirement that now brings scripts, with the skill that has them.

    Scripts that were already reached stay agreed to, however their owners change them, until a
    revision has none.
    """
    yield from ((written, None) for written in sorted(new.unchecked - old.unchecked))
    for key, (written, history) in new.revisions.items():
        if key in old.revisions:
            continue
        at = [*map(renames.key, history)].index(key)
        if not has_scripts(history[at]):
            continue
        runs = (takewhile(has_scripts, side) for side in (history[at:], reversed(history[:at])))
        if not any(renames.key(one) in old.revisions for run in runs for one in run):
            yield written, history[0]
