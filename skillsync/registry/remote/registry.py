"""A registry that is read through a team server.

The cache holds the reader's listing as the index, and the trees of its revisions. It holds no
commit, since one names every folder. Everything else in `Registry` works on those two as usual.
"""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from skillsync.git import packs
from skillsync.git.failures import NeedsGit
from skillsync.git.hosts import source_syntax
from skillsync.git.objects import Commit, Objects
from skillsync.git.source import Source
from skillsync.registry import cache, identity, yanks
from skillsync.registry.read.registry import Registry, index_path
from skillsync.registry.remote import download
from skillsync.registry.remote import listing as listings
from skillsync.registry.remote.client import Client, NotAServer
from skillsync.registry.remote.listed_index import ListedIndex
from skillsync.registry.remote.listing import Head, Listing
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import KnownYanks
from skillsync.skill.pin import Pin
from skillsync.support import events, files, once
from skillsync.support.errors import RemoteError

_MADE_FROM_SKILLS = ("search-*", "outcomes-*", "evals.json", "lfs")


class _TreesOnly(Objects):
    def __init__(self, path: Path, source: Source) -> None:
        super().__init__(path)
        self._source = source

    def commit(self, id: str) -> Commit:
        raise NeedsGit(self._source)


class ServerRegistry(Registry):
    def __init__(self, source: Source, name: str) -> None:
        super().__init__(source, name)
        self.branch_only = True
        self._client = Client(source)
        self._head: Head | None = None

    @cached_property
    def objects(self) -> Objects:
        if not self.mirror.exists():
            self.mirror.lay_out()
        return _TreesOnly(self.mirror.path, self.source)

    @property
    def root(self) -> str | None:
        return self._head and self._head.root

    @property
    def is_cached(self) -> bool:
        path = index_path(self.source)
        return path.exists() and self.mirror.exists() and ListedIndex(path).head() is not None

    @property
    def lacks_folder(self) -> bool:
        return False  # it may only be hidden, which is said of each of its skills

    def refresh(self, *, offline: bool = False, whole: bool = False) -> None:
        self._read(offline, ())

    def recall(self) -> None:
        self.offline = True
        if not self.is_cached:
            raise RemoteError(f"{self.source.label} has not been fetched yet", "Check the network.")
        index = ListedIndex(index_path(self.source))
        self._take_in(index, self._checked_head(index))

    def hides(self, pin: Pin) -> bool:
        listed = self.index.revisions(pin.name)
        if not listed or any(one.tree == pin.tree for one in listed):
            return not listed
        if self.index.position(pin.commit or "") is None:  # no listing could have it
            return False
        # What is listed is a namesake, unless its history is told only from a later revision.
        firsts = (one.number or 0 for one in listed if one.previous is None)
        return max(firsts, default=0) <= (pin.revision or 0)

    def await_commits(self, commits: Collection[str]) -> None:
        unknown = sorted(commit for commit in commits if self.index.position(commit) is None)
        if unknown and not self.offline:
            self._read(False, unknown)

    def advance(self, parent: str | None, commit: str) -> None:
        self.await_commits([commit])

    def find_commit(self, prefix: str) -> str | None:
        assert isinstance(self.index, ListedIndex)
        return self.index.find_commit(prefix.lower())

    def lfs_settings(self) -> None:
        """Return none, since the server itself sends the content of large files."""

    def _was_at(self, revision: Revision, place: str) -> bool:
        return place == revision.path or (place, revision.commit) in self.index.arrivals(revision)

    def _check_index(self, revision: Revision) -> None:
        """Do nothing: there is no commit to hold the index to, and its file has a checksum."""

    def _read(self, offline: bool, awaited: Collection[str]) -> None:
        self.offline = offline
        with cache.locked(self.cache):
            self.mirror.create()
            with cache.sealed(index_path(self.source)):
                index = ListedIndex(index_path(self.source))
                if not offline:
                    self.stale_since = self._download(index, tuple(awaited))
            head = self._checked_head(index)
            self._learn_yanks(index)
        self._take_in(index, head)
        if stale := self.staleness():
            events.warn(stale.message)

    @once.per(lambda self, index, awaited: (self.cache, awaited))
    def _download(self, index: ListedIndex, awaited: tuple[str, ...]) -> str | None:
        """Store the newest listing, and return since when the server has been stale."""
        # With its index gone, there is no telling what the mirror holds.
        is_unaccounted = index.version() is None and self.mirror.has_packs
        try:
            news = download.fetch(self._client, self.mirror, index, awaited)
        except NotAServer:
            self.source.server_marker.unlink(missing_ok=True)  # so that it is tried afresh
            raise
        identity.remember(self.source, news.person)
        if listing := news.listing:
            held = {tree for _, _, tree in index.whereabouts() if tree}
            index.load(listing, news.lines)
            has_lost = is_unaccounted or bool(held.difference(listing.trees()))
            if has_lost or (self.mirror.has_many_packs and not awaited):
                self._keep_only(listing, has_lost=has_lost)
        return news.stale_since

    def _take_in(self, index: ListedIndex, head: Head) -> None:
        self.index, self._head = index, head
        self.tip, self.known = head.tip, yanks.applying(self.source)
        self.withheld, self.is_restricted = head.withheld, head.is_restricted
        self.branch_names = head.branch_names
        self._adjust_view()

    def _checked_head(self, index: ListedIndex) -> Head:
        """Return the listing's head. Refuse one of another repository or branch than is wanted."""
        if (head := index.head()) is None:
            hint = "Run the command again with the network."
            raise RemoteError(f"{self.source.label} is not in the cache", hint)
        source, served = self.source, source_syntax.parse(head.repository, Path("/"))
        is_same = served.repository == source.repository and source.branch in head.branch_names
        if not is_same and source.location != source.server:
            raise RemoteError(
                f"{source.server} serves {served}, and not {source}",
                f"Correct the manifest. If the server has moved to that repository, run "
                f"`skillsync registry add NAME {source.server}` again.",
            )
        return head

    def _learn_yanks(self, index: ListedIndex) -> None:
        """Remember the listed yanks and no others, under the listing's version.

        That is no commit's id, so a later fetch with Git reads the yanks afresh.
        """
        if yanks.load(self.source).commit != (version := index.version()):
            listing = listings.from_lines(index.lines())
            known = KnownYanks({}, version, listing.head.damage)
            known.yanks.update(((one.name, one.tree), one) for one in listing.yanks)
            yanks.save(self.source, known)

    def _keep_only(self, listing: Listing, *, has_lost: bool) -> None:
        """Join the packs into one, without whatever is no longer shared with this person."""
        root = [listing.head.root] if listing.head.root else []
        packs.keep_only(self.mirror.path, [*listing.trees(), *root])
        for pattern in _MADE_FROM_SKILLS if has_lost else ():
            for path in self.cache.glob(pattern):
                files.remove(path)
