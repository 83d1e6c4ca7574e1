"""A registry that is fetched from its source: with Git, or as a folder, archive or site."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.git.failures import Vanished
from skillsync.git.partial.mirror import PartialMirror
from skillsync.git.source import Source
from skillsync.registry import cache, registry_toml, yanks
from skillsync.registry.read import unversioned
from skillsync.registry.read.registry import Registry, index_path
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import KnownYanks
from skillsync.skill import paths
from skillsync.support import preload
from skillsync.support.errors import RemoteError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.git.partial.objects import PartialObjects
    from skillsync.registry.read.index import Index
    from skillsync.registry.read.read_ahead import Key, Result
    from skillsync.support.second_core import Ahead


class GitRegistry(Registry):
    def __init__(self, source: Source, name: str, part: str = "") -> None:
        """With `part`, by default the source's folder, only that folder's files are fetched."""
        super().__init__(source, name)
        self._part = part or source.folder
        self._partial = PartialMirror(self.mirror, source.branch)
        self._ahead: Ahead[Key, Result] | None = None

    @cached_property
    def objects(self) -> "Objects":
        if not self.mirror.exists():
            self.mirror.lay_out()
        if self.mirror.is_partial or (self._part and not self.mirror.has_packs):
            return self._partial_objects
        return super().objects

    @cached_property
    def _partial_objects(self) -> "PartialObjects":
        from skillsync.git.partial.objects import PartialObjects

        return PartialObjects(self._partial)

    def refresh(self, *, offline: bool = False, whole: bool = False) -> None:
        self.offline = self._partial.offline = offline
        preload.expect("skillsync.registry.read.history")
        with cache.locked(self.cache):
            if offline and not self.is_cached and (self.has_history or not self.source.path):
                raise RemoteError(
                    f"{self.source} is not in the cache", "Run the command again with the network."
                )
            if self.has_history and offline:
                self._read_up_to(self.mirror.tip(self.source.branch))
            elif self.has_history:
                self._fetch(whole)
            if not self.has_history:  # the fetch may just have shown that
                self._only_root = unversioned.read(self.mirror, self.index, self.objects, offline)
                self._adjust_view()
                if self.is_empty:
                    self._check_never_had_commits()

    @property
    def is_cached(self) -> bool:
        if self.has_history:
            return self.mirror.tip(self.source.branch) is not None
        return unversioned.is_cached(self.mirror)

    def recall(self) -> None:
        if self.source.path and not self.has_history:
            self.refresh()
            return
        self.offline = self._partial.offline = True
        if not self.has_history and self.is_cached:
            self._only_root = unversioned.read(self.mirror, self.index, self.objects, True)
            self._adjust_view()
            return
        if index_path(self.source).exists() and self.mirror.exists():
            self.index = _open_index(index_path(self.source))
            self.tip, self.known = self.index.tip()[1], yanks.applying(self.source)
        if self.tip is None:
            raise RemoteError(f"{self.source} has not been fetched yet", "Check the network.")
        self._adjust_view()

    def accept_history(self, *, dry_run: bool = False) -> None:
        if not self.tip or self.known.commit == self.tip:
            return
        if not dry_run:
            with cache.locked(self.cache):
                registry_toml.learn(self.source, self.objects, self.tip, forget=True)
                self.known = yanks.applying(self.source)
        elif not self.known.damage:
            inherited = yanks.load(self.source.whole).yanks if self.source.branch else {}
            self.known = KnownYanks(inherited | self.policy().yanks, self.tip)

    def advance(self, parent: str | None, commit: str) -> None:
        with cache.locked(self.cache):
            if self.mirror.tip(self.source.branch) == parent:
                self.mirror.set_tip(self.source.branch, commit)
            self._read_up_to(self.mirror.tip(self.source.branch))

    def take_read_ahead(self, revision: Revision) -> "Result | None":
        if self._ahead is None or revision.tree is None or revision.problem:
            return None
        if ready := self._ahead.take((revision.tree, revision.name)):
            self._check_index(revision)
        return ready

    def _fetch(self, whole: bool) -> None:
        """Fetch and index the branch, or find out that the address is not a Git repository."""
        is_cold = self.mirror.tip(self.source.branch) is None
        if self._part:
            self._partial.begin()
        try:
            if self.mirror.is_partial:
                fetched = self._partial.fetch()
            else:
                fetched = self.mirror.fetch(self.source.branch)
        except RemoteError as error:
            if not (is_cold and unversioned.finds_site(self.source, error)):
                raise
            self.has_history = False
            return
        if fetched is None:
            self._check_never_had_commits()
            self.mirror.drop_tip(self.source.branch)
            if unversioned.finds_site(self.source, None):
                self.has_history = False
                return
        if self.mirror.is_partial and fetched:
            self._stock(fetched)
            return
        if whole and is_cold and fetched:
            from skillsync.registry.read import read_ahead
            from skillsync.support.second_core import Ahead

            self._ahead = Ahead(partial(read_ahead.of_commit, self.objects, fetched))
        self._read_up_to(fetched)

    def _stock(self, fetched: str) -> None:
        """Get the files that a partial mirror needs at a new tip, and only then move to it."""
        if not self._part:
            self._partial.complete()
        self._read_up_to(fetched, stock=bool(self._part))
        if self.mirror.tip(self.source.branch) != fetched:
            self.mirror.set_tip(self.source.branch, fetched)
        if self._partial.is_in_vain and self.mirror.is_partial:
            self._partial.complete()

    def _index_with_files(self, fetched: str) -> None:
        """Index up to a commit, with the files of each folder that this machine uses."""
        folders = self._partial.folders()
        stocked = self.index.tip()[1] if self._part in folders else None
        if stocked == fetched or stocked == (tip := self.objects.commit(fetched).id):
            return
        from skillsync.registry.stocking import Stocker

        stocker = Stocker(self.source, self.index, self._partial_objects, {*folders, self._part})
        stocker.catch_up(tip, stocked)
        self._partial.add_folder(self._part)

    def _check_never_had_commits(self) -> None:
        """Raise if it once had commits. A proxy's error page or an unmounted disk looks empty."""
        if yanks.load(self.source).commit:
            raise Vanished(self.source, "has had commits and now shows none")

    def _read_up_to(self, fetched: str | None, *, stock: bool = False) -> None:
        with cache.sealed(index_path(self.source)):
            self.index = _open_index(index_path(self.source))
            if stock and fetched:
                self._index_with_files(fetched)
            self.tip = fetched
            if self.index.tip()[1] != fetched:
                from skillsync.registry.read import history

                self.tip = self.objects.commit(fetched).id if fetched else None
                history.catch_up(self.index, self.objects, self.tip, self.source.name)
        self.known = yanks.applying(self.source)
        if self.tip and self.known.commit != self.tip:
            continues = self.index.position(self.known.commit or "") is not None
            registry_toml.learn(self.source, self.objects, self.tip, forget=continues)
            self.known = yanks.applying(self.source)
        self._adjust_view()


def cached_names(source: Source) -> list[str]:
    """Return the skills last seen in a registry, without waiting for it or for a lock."""
    if not index_path(source).exists():
        return []
    placed = _open_index(index_path(source)).placed()
    return [skill.name for skill in placed if paths.within(skill.location, source.folder)]


def _open_index(path: Path | None) -> "Index":
    from skillsync.registry.read.index import Index

    return Index(path)
