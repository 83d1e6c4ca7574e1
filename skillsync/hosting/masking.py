"""The index of a snapshot: whole, and as one reader may see it."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from skillsync.registry.read import renames
from skillsync.registry.read.index import Index, trace_back
from skillsync.registry.revision import Revision

Visible = Callable[[str], bool]
"""Tells whether a reader may see a path of the registry."""


class FrozenIndex(Index):
    """A copy of an index in memory, which never changes and which threads can share."""

    def __init__(self, live: Index) -> None:
        super().__init__(None)
        live.copy_into(self)
        # From Python 3.12, threads that share a connection corrupt each other's statements.
        self._lock = threading.Lock()
        # Each reader's listing asks these of every skill, and the answers are the same for all.
        self._placed: dict[tuple[str | None, bool], list[Revision]] = defaultdict(list)
        for inner in (False, True):
            for skill in super().placed(inner=inner):
                self._placed[None, inner].append(skill)
                self._placed[skill.name, inner].append(skill)
        self._revisions: dict[str, list[Revision]] = {}
        self._moved = {id for (id,) in self._query("SELECT revision FROM arrivals")}

    def placed(self, name: str | None = None, *, inner: bool = False) -> list[Revision]:
        return list(self._placed.get((name or None, inner), ()))

    def revisions(
        self, name: str | None = None, most: int = -1, *, inner: bool = False
    ) -> list[Revision]:
        if not name or most >= 0 or (name, False) not in self._placed:
            return super().revisions(name, most, inner=inner)
        if name not in self._revisions:
            self._revisions[name] = super().revisions(name)
        return list(self._revisions[name])

    def arrivals(self, revision: Revision) -> list[tuple[str, str]]:
        return super().arrivals(revision) if revision.id in self._moved else []

    @cached_property
    def touched_by_commit(self) -> dict[int, list[tuple[str, str | None]]]:
        """The answer of `touched`, read once for all readers."""
        return self.touched()

    @cached_property
    def last_entries(self) -> list[Revision]:
        """The last entry of every skill, whether it is current or unpublished."""
        inner = (*self.placed(inner=True), *self.unpublished(inner=True))
        return [*self.placed(), *self.unpublished(), *inner]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return super()._query(sql, *values)


class MaskedIndex:
    """The queries of an `Index` that a reader may make, with the hidden folders filtered out.

    It is not an `Index` and runs no SQL. So a new query fails for such a reader, with an
    AttributeError, until a filtered one is written here.
    """

    def __init__(self, whole: FrozenIndex, visible: Visible) -> None:
        self._whole = whole
        self._visible = visible
        shown = filter(self.shows, whole.last_entries)
        names = {last.name for last in shown if not self._was_renamed_out_of_sight(last)}
        # The commits that touched a hidden folder, or a skill that has been hidden since.
        self._secret_commits = {
            position
            for position, touched in whole.touched_by_commit.items()
            if not all(
                visible(folder) and (not skill or skill in names) for folder, skill in touched
            )
        }

    def shows(self, revision: Revision) -> bool:
        """Return whether the reader may see a skill's folder, and all that its links lead to."""
        return self._visible(revision.location) and all(map(self._visible, revision.targets))

    # The branch's commits are the same for all readers, and these four name no folder or skill.
    def commits(self) -> list[str]:
        return self._whole.commits()

    def requests(self) -> list[tuple[str, str, str]]:
        return self._whole.requests()

    def tip(self) -> tuple[int, str | None]:
        return self._whole.tip()

    def position(self, commit: str) -> int | None:
        return self._whole.position(commit)

    def placed(self, name: str | None = None, *, inner: bool = False) -> list[Revision]:
        return [self.redact(r) for r in self._whole.placed(name, inner=inner) if self.shows(r)]

    def at(self, path: str) -> Revision | None:
        found = self._whole.at(path)
        return self.redact(found) if found and self.shows(found) else None

    def last_at(self, path: str) -> Revision | None:
        found = self._whole.last_at(path)
        return self.redact(found) if found and self._visible(path) and self.shows(found) else None

    def former_places(self) -> list[str]:
        return [path for path in self._whole.former_places() if self.last_at(path)]

    def arrivals(self, revision: Revision) -> list[tuple[str, str]]:
        return [(path, at) for path, at in self._whole.arrivals(revision) if self._visible(path)]

    def places_under(self, folder: str) -> list[str]:
        return [path for path in self._whole.places_under(folder) if self.at(path)]

    def unpublished(self, name: str | None = None, *, inner: bool = False) -> list[Revision]:
        ends = filter(self.shows, self._whole.unpublished(name, inner=inner))
        return [self.redact(end) for end in ends if not self._was_renamed_out_of_sight(end)]

    def revisions(
        self, name: str | None = None, most: int = -1, *, inner: bool = False
    ) -> list[Revision]:
        """Return each skill's revisions, back to the last that was only ever in a hidden folder."""
        known = {revision.id: revision for revision in self._whole.revisions(name, inner=inner)}
        gone = {revision.name for revision in known.values() if revision.tree is None}
        ends = []
        for kind in (False, True) if name else (inner,):
            ends += self.placed(name, inner=kind)
            ends += [last for one in gone for last in self.unpublished(one, inner=kind)]
        shown = {end.id: end for end in ends}
        for end in ends:
            earlier = known.get(end.previous or 0)
            while earlier and earlier.id not in shown:
                if not (self.shows(earlier) or self.arrivals(earlier)):
                    break
                shown[earlier.id] = self.redact(earlier)
                earlier = known.get(earlier.previous or 0)
        return [shown[id] for id in sorted(shown, reverse=True)][: None if most < 0 else most]

    def history(self, last: Revision) -> list[Revision]:
        return trace_back(last, self.revisions(last.name))

    def previous_tree(self, revision: Revision) -> str | None:
        history = self.history(revision)
        return history[1].tree if len(history) > 1 else None

    def began_hidden(self, revision: Revision) -> bool:
        """Return whether this content was first published in a hidden folder."""
        same = [one for one in self._whole.revisions(revision.name) if one.tree == revision.tree]
        return bool(same) and not self.shows(same[-1])

    def _was_renamed_out_of_sight(self, end: Revision) -> bool:
        """Return whether a former name's skill is hidden now, which hides its history too."""
        new = end.naming.renamed_to
        return new is not None and not all(map(self.shows, renames.ends(self._whole, new)))

    def redact(self, revision: Revision) -> Revision:
        """Drop the path of a hidden folder, and the message of a commit that touched one.

        A revision that was made in one gets the path and the commit by which it came into view, so
        that a lock of it holds for colleagues with Git too.
        """
        if not (self._visible(revision.path) and all(map(self._visible, revision.targets))):
            for path, commit in self.arrivals(revision):
                return revision._replace(path=path, commit=commit, targets=(), message="")
            return revision._replace(path=revision.location, message="")
        hide = revision.message and revision.position in self._secret_commits
        return revision._replace(message="") if hide else revision
