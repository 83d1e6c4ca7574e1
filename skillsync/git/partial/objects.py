"""Reading the objects of a partial mirror, and getting in batches the blobs that it lacks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

import pygit2
from pygit2.enums import Option

from skillsync.git.failures import NotFetched
from skillsync.git.objects import BLOB_KINDS, Objects
from skillsync.git.partial.mirror import PartialMirror
from skillsync.skill.tree import Node
from skillsync.support.errors import BadSkill, Error, Failure, RemoteError

T = TypeVar("T")
Change = tuple[str | None, str | None]
"""A tree before and after."""


class _Lacking(Exception):
    """A rehearsal found blobs missing. It never gets past `until_supplied`."""

    def __init__(self, blobs: set[str]) -> None:
        self.blobs = blobs


class PartialObjects(Objects):
    """A blob that was left out is fetched when it is read, or, in `noting`, with all the others."""

    def __init__(self, partial: PartialMirror) -> None:
        super().__init__(partial.mirror.path)
        self._partial = partial
        self._noted: set[str] | None = None

    def until_supplied(self, work: Callable[[], T]) -> T:
        """Run `work`, and again after each fetch of what its `noting` has found missing."""
        while True:
            try:
                return work()
            except _Lacking as lacking:
                self.need(lacking.blobs)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Surround a rehearsal, in which a missing blob is noted and an empty one stands in for it.

        If any was, the block ends by raising to `until_supplied`, so that its result is never used.
        """
        self._noted = noted = set[str]()
        try:
            yield
        except Failure:
            if not noted:
                raise
        finally:
            self._noted = None
        if noted:
            raise _Lacking(noted)

    def need(self, blobs: Iterable[str]) -> None:
        """Fetch those of the blobs that are missing, in one request, or note them."""
        missing = {blob for blob in blobs if not self.has(blob)}
        if self._noted is not None:
            self._noted |= missing
        elif missing:
            self._fetch(missing)

    def need_files(self, tree: str) -> None:
        self.need(self.new_blobs([(None, tree)]))

    def need_changes(self, before: str | None, *afters: str) -> None:
        changes = [pair for after in afters for pair in ((before, after), (after, before))]
        with _unavoidably():
            self.need(self.new_blobs(changes))

    def new_blobs(
        self,
        changes: Iterable[Change],
        anywhere: Iterable[Change] = (),
        is_wanted: Callable[[str], bool] = lambda name: False,
    ) -> set[str]:
        """Return the missing blobs that are in the second tree of a change, and not in the first.

        Of the changes `anywhere`, only the files count whose names are wanted.
        """
        seen: set[Change] = set()
        found = set(self._gained(changes, seen, lambda name: True))
        return found.union(self._gained(anywhere, seen, is_wanted))

    def _gained(
        self, changes: Iterable[Change], seen: set[Change], is_wanted: Callable[[str], bool]
    ) -> Iterator[str]:
        pending = list(changes)[::-1]
        while pending:
            old, new = pair = pending.pop()
            if new is None or pair in seen:  # a tree can repeat itself without end
                continue
            seen.add(pair)
            with suppress(BadSkill):  # whoever reads that folder is told
                for name, (was, now) in self.changed(old, new).items():
                    if now and now[0]:
                        pending.append((was[1] if was and was[0] else None, now[1]))
                    elif now and is_wanted(name) and self._is_missing(new, name, now[1]):
                        yield now[1]

    def size(self, handle: str) -> int:
        return super().size(handle) if self._is_there(handle) else 0

    def read(self, handle: str) -> bytes:
        return super().read(handle) if self._is_there(handle) else b""

    def children(self, handle: str, path: str = "") -> list[tuple[str, Node]]:
        if self._noted is not None:  # a walk ends at the first link that it cannot follow
            self.need(self._links_in(handle))
        return super().children(handle, path)

    def write_nodes(self, base: str | None, nodes: Mapping[str, Node]) -> str:
        blobs = {path: node for path, node in nodes.items() if node.kind in BLOB_KINDS}
        with _unavoidably():
            self.need(node.handle for node in blobs.values())
        if absent := [path for path, node in blobs.items() if not self.has(node.handle)]:
            with self._writing():
                empty = Node("file", str(self._repo.create_blob(b"")))
            nodes = {**nodes, **dict.fromkeys(absent, empty)}
        return super().write_nodes(base, nodes)

    def merge(self, ours: str, theirs: str) -> str:
        base = self.merge_base(ours, theirs)
        before = self.commit(base).tree if base else None
        # To find renames, libgit2 reads what either side added or removed.
        self.need_changes(before, self.commit(ours).tree, self.commit(theirs).tree)
        # It would also insist on having every file that neither side changed.
        pygit2.option(Option.ENABLE_STRICT_OBJECT_CREATION, False)
        try:
            return super().merge(ours, theirs)
        finally:
            pygit2.option(Option.ENABLE_STRICT_OBJECT_CREATION, True)

    def _is_there(self, blob: str) -> bool:
        """Fetch a blob if need be. False, which is only for `noting`, says that it was noted."""
        if self.has(blob):
            return True
        with _unavoidably():
            self.need([blob])
        return self._noted is None

    def _is_missing(self, tree: str, name: str, id: str) -> bool:
        """Return whether an entry of a tree is a blob that is not here, and not a submodule."""
        as_submodule = f"160000 {name}\0".encode(errors="surrogateescape")
        return not self.has(id) and as_submodule not in self._raw_tree(tree)

    def _links_in(self, tree: str) -> Iterator[str]:
        pending, seen = [tree], set()
        while pending:
            folder = pending.pop()
            if folder not in seen and self.contents(folder).links:
                seen.add(folder)
                nodes = [node for _, node in super().children(folder)]
                yield from (node.handle for node in nodes if node.kind == "link")
                pending += [node.handle for node in nodes if node.kind == "folder"]

    def _fetch(self, blobs: set[str]) -> None:
        self._partial.fetch_blobs(blobs)
        if not all(map(self.has, blobs)):
            raise RemoteError(
                f"{self._partial.mirror.source.label} did not send files that its history names",
                "Try again, since its history may just have been rewritten.",
            )


@contextmanager
def _unavoidably() -> Iterator[None]:
    """Surround a fetch for a reader who would take an `Error` for a fault in what it reads."""
    try:
        yield
    except Error as error:
        raise NotFetched(error.message, error.hint) from None
