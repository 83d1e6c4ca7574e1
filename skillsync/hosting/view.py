"""A registry as one reader may see it. All reading goes through the index, which is masked."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

from skillsync.git.source import Source
from skillsync.hosting.masking import FrozenIndex, MaskedIndex, Visible
from skillsync.registry.config import Config
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read import lookup
from skillsync.registry.read.index import Index
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.deprecations import Deprecation
from skillsync.registry.rollouts.rules import Rollouts
from skillsync.registry.yanks import Yank
from skillsync.skill.package import Package
from skillsync.support.errors import CacheDamaged, NotFound, UsageError

T = TypeVar("T")
Rebuild = Callable[[Registry], Registry]
"""Takes a snapshot's registry whose cache is damaged, and returns that of a sound snapshot."""
CountsVersion = Callable[[], object]
"""Returns a new object whenever the counts of outcomes may have changed."""

NO_REASON = "an owner of the registry can tell you why"


class FrozenRegistry(Registry):
    """A registry at the tip of `index`. It never fetches, and reaches no tag or other branch."""

    def __init__(self, live: Registry, index: Index) -> None:
        super().__init__(live.source, live.name)
        self.index, self.objects, self.known = index, live.objects, live.known
        self.tip = index.tip()[1]
        self.offline = self.branch_only = True
        self.branch_names = live.branch_names
        self.folder, self.is_inside_a_skill = live.folder, live.is_inside_a_skill
        self.linked_folders, self.preferences = live.linked_folders, live.preferences


class ReaderView(FrozenRegistry):
    """`visible` is None for a reader from whom nothing is hidden."""

    def __init__(
        self, whole: Registry, visible: Visible | None, rebuild: Rebuild, counts: CountsVersion
    ) -> None:
        assert isinstance(whole.index, FrozenIndex)
        self._mask = visible and MaskedIndex(whole.index, visible)
        super().__init__(whole, cast(Index, self._mask or whole.index))
        self.visible = visible
        self._whole = whole
        self._rebuild = rebuild
        self._counts = counts
        self._scores: tuple[object, Scores] | None = None

    @cached_property
    def rollouts(self) -> Rollouts:
        """The roll-outs. What is wrong with them may name a hidden group."""
        found = self._whole.rollouts
        if found.damage and self.visible:
            return found._replace(damage="the registry's roll-out rules cannot be read")
        return found

    def can_see(self, path: str) -> bool:
        return self.visible is None or self.visible(path)

    def shows(self, skill: Revision) -> bool:
        return self._mask is None or self._mask.shows(skill)

    def began_hidden(self, revision: Revision) -> bool:
        return self._mask is not None and self._mask.began_hidden(revision)

    def is_taken(self, name: str) -> bool:
        """Return whether any skill has had a name. A publish would tell a reader as much."""
        return bool(self._whole.index.revisions(name, most=1))

    def skills(
        self, name: str | None = None, folder: str | None = None, *, inner: bool = False
    ) -> list[Revision]:
        if name or inner:
            return super().skills(name, folder, inner=inner)
        return lookup.in_folder(self._all_skills, folder) if folder else list(self._all_skills)

    def files(self, revision: Revision) -> Package:
        return self._retrying(super().files, revision)

    def changed_files(self, revision: Revision) -> dict[str, str]:
        return self._retrying(super().changed_files, revision)

    def yank_of(self, revision: Revision) -> Yank | None:
        """Return the yank, without a reason that may have been written for a hidden folder."""
        yank = super().yank_of(revision)
        if yank and self.began_hidden(revision):
            return yank._replace(reason=NO_REASON, by=None)
        return yank

    def deprecation_of(self, revision: Revision) -> Deprecation | None:
        """Return the deprecation, without a reason that may be for a hidden folder."""
        found = super().deprecation_of(revision)
        if found is None or not self.visible:
            return found
        if all(map(self.began_hidden, self.with_tree(found.name, found.tree))):
            return found._replace(reason=NO_REASON, successor=None, by=None)
        return found

    def foreign_trees(self, revision: Revision) -> set[str | None]:
        """Return the trees of hidden revisions and namesakes too, so that their uses are hidden."""
        foreign = super().foreign_trees(revision)
        if self.visible:
            every = {one.tree for one in self._whole.index.revisions(revision.name)}
            foreign |= every - {one.tree for one in self.index.revisions(revision.name)}
        return foreign

    def scores(self) -> Scores:
        """Return the counts from memory. Checking their files would add 5% to each request."""
        kept, now = self._scores, self._counts()
        if kept is None or kept[0] is not now:
            # In a cycle, an old view would keep its index and packs until the next collection.
            view = weakref.proxy(self)
            kept = self._scores = now, Scores(self.source, lambda one: view.foreign_trees(one))
        return kept[1]

    def redact(self, revision: Revision) -> Revision:
        """Redact a visible revision that was not found through this view."""
        return self._mask.redact(revision) if self._mask else revision

    def _retrying(self, read: Callable[[Revision], T], revision: Revision) -> T:
        try:
            return read(revision)
        except CacheDamaged:
            self.objects = self._rebuild(self._whole).objects
            return read(revision)

    @cached_property
    def _all_skills(self) -> list[Revision]:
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

    def open(self, source: Source, *, whole: bool = False, sparing: bool = False) -> Registry:
        return self._view
