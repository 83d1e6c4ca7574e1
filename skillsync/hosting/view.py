"""A registry as one reader may see it. All reading goes through the index, which is masked."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from skillsync.git.source import Source
from skillsync.registry import catalogue
from skillsync.registry.catalogue import Registry
from skillsync.registry.config import Config
from skillsync.registry.index import Index
from skillsync.registry.pool import Pool
from skillsync.registry.revision import Revision
from skillsync.support.errors import NotFound, UsageError

Visible = Callable[[str], bool]


class _Masked(Index):
    def __init__(self, whole: Index, visible: Visible, touched: Mapping[int, list[str]]) -> None:
        vars(self).update(vars(whole))
        self._whole = whole
        self._visible = visible
        self._mixed = {at for at, places in touched.items() if not all(map(visible, places))}

    def placed(self, name: str | None = None) -> list[Revision]:
        return [self.plain(r) for r in self._whole.placed(name) if self._visible(r.location)]

    def at(self, path: str) -> Revision | None:
        found = self._whole.at(path) if self._visible(path) else None
        return found and self.plain(found)

    def places_under(self, folder: str) -> list[str]:
        return list(filter(self._visible, self._whole.places_under(folder)))

    def unpublished(self, name: str) -> list[Revision]:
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

    def plain(self, revision: Revision) -> Revision:
        """The message of a commit that also changed a hidden skill may well name it."""
        return revision._replace(message="") if revision.position in self._mixed else revision


class View(Registry):
    def __init__(
        self, whole: Registry, visible: Visible | None, touched: Mapping[int, list[str]]
    ) -> None:
        vars(self).update(vars(whole))
        self.visible = visible
        if visible:
            self.index = _Masked(whole.index, visible, touched)

    def skills(self, name: str | None = None, folder: str | None = None) -> list[Revision]:
        if name:
            return super().skills(name, folder)
        return catalogue.in_folder(self._every, folder) if folder else list(self._every)

    def changed_files(self, revision: Revision) -> dict[str, str]:
        hidden = self.visible and len(self.history(revision)) < 2
        return super().changed_files(revision._replace(previous=None) if hidden else revision)

    def shown(self, revision: Revision) -> Revision:
        """A visible revision that was found some other way than through this view."""
        return self.index.plain(revision) if isinstance(self.index, _Masked) else revision

    @cached_property
    def _every(self) -> list[Revision]:
        return super().skills()


class OnlyView(Pool):
    """A pool of one view. Nothing that a client types makes the server contact anything."""

    def __init__(self, view: View) -> None:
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
