"""The real content of the files that a registry keeps in Git LFS."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.skill import lfs_pointers, limits
from skillsync.skill.lfs_pointers import Pointer
from skillsync.skill.package import Package
from skillsync.support import files, words
from skillsync.support.errors import Error, NotDownloaded

if TYPE_CHECKING:
    from skillsync.git.lfs import LfsStore
    from skillsync.git.objects import Objects

_LARGEST_SETTINGS = 64 << 10


class LargeFiles:
    """Git LFS content. When `offline`, what the cache lacks is noted for the next fetch."""

    def __init__(self, source: Source, *, offline: bool = False) -> None:
        self._source = source
        self._offline = offline

    def resolve(self, package: Package, settings: Callable[[], bytes | None]) -> Package:
        """Replace each pointer with content that was checked against it, or raise BadSkill."""
        found = lfs_pointers.among(package)
        if not found:
            return package
        budget = limits.Budget()
        for path, file in package.items():
            budget.add_file(found[path].size if path in found else len(file.data))
        contents = {pointer: self._store.read(pointer) for pointer in found.values()}
        if missing := [pointer for pointer, data in contents.items() if data is None]:
            failure = self._obtain(missing, settings)
            contents |= {pointer: self._store.read(pointer) for pointer in missing}
            if lacking := [path for path, pointer in found.items() if contents[pointer] is None]:
                raise NotDownloaded(
                    f"it keeps {words.some(lacking)} in Git LFS, and {failure.message}",
                    failure.hint,
                )
        return package | {
            path: package[path]._replace(data=contents[pointer] or b"")
            for path, pointer in found.items()
        }

    def upload(self, contents: Collection[bytes], settings: bytes | None) -> None:
        try:
            self._store.upload(contents, settings)
        except Error as error:
            raise Error(
                f"the registry keeps some of these files in Git LFS, and {error.message}",
                error.hint,
            ) from None

    @property
    def awaited(self) -> list[Path]:
        """The notes of content that a command without the network went without."""
        return sorted(self._folder.glob("awaited/[!.]*"))

    def fetch_awaited(self, settings: bytes | None) -> None:
        """Download what is awaited. A failure holds back only its skill, which then says so."""
        notes = self.awaited
        wanted = [pointer for note in notes if (pointer := lfs_pointers.parse(note.read_bytes()))]
        with suppress(Error):
            self._store.download(wanted, settings)
        for note in notes:
            note.unlink(missing_ok=True)

    def _obtain(self, missing: list[Pointer], settings: Callable[[], bytes | None]) -> Error:
        """Try to get content into the store, and return the reason for any that is still absent."""
        if self._source.is_plain_folder:
            return Error(
                "a plain folder has only the pointers", "Run `git lfs pull` at its origin."
            )
        if not self._source.has_history:
            return Error("the download has only the pointers", "Install from its Git repository.")
        if self._offline:
            with cache.locked(self._folder):
                for pointer in missing:
                    files.replace(self._folder / "awaited" / pointer.sha256, pointer.render())
            return Error(
                "that has not been downloaded; `skillsync update` fetches it or says why it cannot"
            )
        try:
            self._store.download(missing, settings())
        except Error as error:
            return error
        return Error("the server sent other content", "Ask the registry's owners to push it again.")

    @property
    def _folder(self) -> Path:
        return cache.folder(self._source) / "lfs"

    @cached_property
    def _store(self) -> "LfsStore":
        # Few registries need these, and they slow the start.
        from skillsync.git.lfs import LfsStore
        from skillsync.registry.remote.large_files import ServerLfsStore

        return (ServerLfsStore if self._source.server else LfsStore)(self._source, self._folder)


def settings_at(objects: "Objects", commit: str | None) -> bytes | None:
    """Return a commit's `.lfsconfig`, if it has one."""
    node = objects.node(objects.commit(commit).tree, lfs_pointers.SETTINGS) if commit else None
    if node is None or node.kind != "file" or objects.size(node.handle) > _LARGEST_SETTINGS:
        return None
    return objects.read(node.handle)


def pointers_in(objects: "Objects", tree: str) -> dict[str, Pointer]:
    """Return the pointers in a tree by path, reading only the files that are small enough."""
    found = {}
    for path, node in objects.leaves(tree).items():
        is_file = node.kind in ("file", "executable")
        fits = is_file and objects.size(node.handle) in lfs_pointers.SIZES
        if fits and (pointer := lfs_pointers.parse(objects.read(node.handle))):
            found[path] = pointer
    return found
