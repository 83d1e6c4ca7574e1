"""A registry as one reader may see it. All reading goes through the index, which is masked."""

import weakref
from collections.abc import Callable
from functools import cached_property

from skillsync.git.source import Source
from skillsync.hosting.masking import FrozenIndex, MaskedIndex, Visible
from skillsync.registry.config import Config
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read import registry
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yank
from skillsync.skill.package import Package
from skillsync.support.errors import CacheDamaged, NotFound, UsageError

Mend = Callable[[Registry], Registry]
"""From a snapshot's registry whose cache has failed, to that of a sound one."""
Counts = Callable[[], object]
"""Gives something new whenever the counts of outcomes may have changed."""

_NO_REASON = "an owner of the registry can tell you why"


class ReaderView(Registry):
    def __init__(
        self, whole: Registry, visible: Visible | None, mend: Mend, counts: Counts
    ) -> None:
        vars(self).update(vars(whole))
        self.visible = visible
        self._whole = whole
        self._mend = mend
        self._scores: tuple[object, Scores] | None = None
        self._counts = counts
        if visible:
            assert isinstance(whole.index, FrozenIndex)
            self.index = MaskedIndex(whole.index, visible)

    def skills(self, name: str | None = None, folder: str | None = None) -> list[Revision]:
        if name:
            return super().skills(name, folder)
        return registry.in_folder(self._every, folder) if folder else list(self._every)

    def files(self, revision: Revision) -> Package:
        try:
            return super().files(revision)
        except CacheDamaged:
            self.objects = self._mend(self._whole).objects
            return super().files(revision)

    def changed_files(self, revision: Revision) -> dict[str, str]:
        if self.visible and len(self.history(revision)) < 2:
            revision = revision._replace(previous=None)
        try:
            return super().changed_files(revision)
        except CacheDamaged:
            self.objects = self._mend(self._whole).objects
            return super().changed_files(revision)

    def yank_of(self, revision: Revision) -> Yank | None:
        """Return the yank, without a reason that may have been written for a hidden folder."""
        yank = super().yank_of(revision)
        if yank and isinstance(self.index, MaskedIndex) and self.index.began_hidden(revision):
            return yank._replace(reason=_NO_REASON, by=None)
        return yank

    def foreign_trees(self, revision: Revision) -> set[str | None]:
        """The uses of a hidden namesake or a hidden revision are hidden too."""
        foreign = super().foreign_trees(revision)
        if self.visible:
            every = {one.tree for one in self._whole.index.revisions(revision.name)}
            foreign |= every - {one.tree for one in self.index.revisions(revision.name)}
        return foreign

    def scores(self) -> Scores:
        """Looking at their files for each request would be a twentieth of its work."""
        kept, now = self._scores, self._counts()
        if kept is None or kept[0] is not now:
            # In a cycle, an old view would keep its index and packs until the next collection.
            view = weakref.proxy(self)
            kept = self._scores = now, Scores(self.source, lambda one: view.foreign_trees(one))
        return kept[1]

    def shown(self, revision: Revision) -> Revision:
        """A visible revision that was found some other way than through this view."""
        return self.index.plain(revision) if isinstance(self.index, MaskedIndex) else revision

    @cached_property
    def _every(self) -> list[Revision]:
        return super().skills()


class ViewPool(Pool):
    """A pool of one view. Nothing that a client types makes the server contact anything."""

    def __init__(self, view: ReaderView) -> None:
        self.config = Config()
        self.offline = self.cached = self._stale_ok = True
        self._project = {}
        self._view = view

    def known(self) -> list[Source]:
        return [self._view.source]

    def source(self, text: str) -> Source:
        if text != self._view.name:
            raise UsageError("this server reads only its own registry", "Give a skill's name.")
        return self._view.source

    def named(self, name: str) -> Source:
        if name != self._view.name:
            raise NotFound(f"this server has no registry {name}", "Leave out the REGISTRY: part.")
        return self._view.source

    def name_of(self, source: Source) -> str | None:
        return self._view.name

    def reachable(self, source: Source) -> Source:
        return source

    def open(self, source: Source, *, whole: bool = False) -> Registry:
        return self._view
