"""The index of a snapshot, whole and as one reader may see it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from skillsync.registry.read.index import Index
from skillsync.registry.revision import Revision

Visible = Callable[[str], bool]


class FrozenIndex(Index):
    """A copy that never changes, for many threads."""

    def __init__(self, live: Index) -> None:
        self._copy = live.copy()  # it closes the connection when it is dropped
        vars(self).update(vars(self._copy))
        # From Python 3.12, threads that share a connection corrupt each other's statements.
        self._turn = threading.Lock()
        self._every = super().placed()

    def placed(self, name: str | None = None) -> list[Revision]:
        return super().placed(name) if name else list(self._every)

    @cached_property
    def batches(self) -> dict[int, list[tuple[str, str | None]]]:
        """The answer of `touched`, read once for all readers."""
        return self.touched()

    @cached_property
    def ends(self) -> list[Revision]:
        """The last entry of every skill, whether it is current or unpublished."""
        return [*self._every, *self.unpublished()]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._turn:
            return super()._query(sql, *values)


class MaskedIndex(Index):
    def __init__(self, whole: FrozenIndex, visible: Visible) -> None:
        self._whole = whole
        self._visible = visible
        names = {end.name for end in whole.ends if visible(end.location)}
        # The commits that touched a hidden folder, or a skill that has been hidden since.
        self._mixed = {
            position
            for position, touched in whole.batches.items()
            if not all(
                visible(folder) and (not skill or skill in names) for folder, skill in touched
            )
        }

    def placed(self, name: str | None = None) -> list[Revision]:
        return [self.plain(r) for r in self._whole.placed(name) if self._visible(r.location)]

    def at(self, path: str) -> Revision | None:
        found = self._whole.at(path) if self._visible(path) else None
        return found and self.plain(found)

    def places_under(self, folder: str) -> list[str]:
        return list(filter(self._visible, self._whole.places_under(folder)))

    def unpublished(self, name: str | None = None) -> list[Revision]:
        return [self.plain(r) for r in self._whole.unpublished(name) if self._visible(r.path)]

    def revisions(self, name: str | None = None, most: int = -1) -> list[Revision]:
        """A skill's history goes back only as far as it has been in folders open to the reader."""
        known = {revision.id: revision for revision in self._whole.revisions(name)}
        ends = self.placed(name)
        for gone in {revision.name for revision in known.values() if revision.tree is None}:
            ends += self.unpublished(gone)
        shown = {end.id: end for end in ends}
        for end in ends:
            earlier = known.get(end.previous or 0)
            while earlier and earlier.id not in shown and self._visible(earlier.path):
                shown[earlier.id] = self.plain(earlier)
                earlier = known.get(earlier.previous or 0)
        return [shown[id] for id in sorted(shown, reverse=True)][: None if most < 0 else most]

    def began_hidden(self, revision: Revision) -> bool:
        """Return whether this content was first published in a hidden folder."""
        same = [one for one in self._whole.revisions(revision.name) if one.tree == revision.tree]
        return bool(same) and not self._visible(same[-1].path)

    def plain(self, revision: Revision) -> Revision:
        """Without the message of a commit to a hidden folder, or the path of one."""
        if not self._visible(revision.path):  # it has been moved or copied here, unchanged
            return revision._replace(path=revision.location, message="")
        hide = revision.message and revision.position in self._mixed
        return revision._replace(message="") if hide else revision

    def _query(self, sql: str, *values: object) -> list[Any]:
        return self._whole._query(sql, *values)
