"""Keeping downloads in a source's cache repository, as trees and as refs to them."""

from collections.abc import Mapping
from typing import NamedTuple

from pygit2.enums import FileMode

from skillsync.git import tree_edit
from skillsync.git.downloads import unpack
from skillsync.git.downloads.unpack import Entry
from skillsync.git.mirror import Mirror
from skillsync.git.objects import Objects
from skillsync.skill import paths
from skillsync.support.errors import CacheDamaged


class Contents(NamedTuple):
    """What a download held."""

    root: str
    name: str = ""
    """The folder that wrapped it, if one did."""
    etag: str = ""
    refused: Mapping[str, str] = {}
    """Why some of a site's skills cannot be used, by their folders in `root`."""


class Store(Objects):
    """A cache repository that holds downloads. Callers hold its lock around what writes."""

    def __init__(self, mirror: Mirror) -> None:
        if not mirror.exists():
            mirror.lay_out()
        super().__init__(mirror.path)
        self._mirror = mirror

    def recall(self, key: str) -> Contents | None:
        """Return what was last kept under `key`."""
        record = self._mirror.tip(key)
        if record is None:
            return None
        parts = {name: node.handle for name, node in self.children(record)}
        if not parts.keys() >= {"root", "name", "etag"}:
            raise CacheDamaged(str(self._path.parent), "the record of a download is incomplete")
        refused = self.children(parts["refused"]) if "refused" in parts else []
        return Contents(
            parts["root"],
            self.read(parts["name"]).decode(),
            self.read(parts["etag"]).decode(),
            {name: self.read(node.handle).decode() for name, node in refused},
        )

    def keep(self, key: str, contents: Contents) -> Contents:
        texts = {f"refused/{name}": why for name, why in contents.refused.items()}
        texts |= {"name": contents.name, "etag": contents.etag}
        files = {path: text.encode(errors="replace") for path, text in texts.items()}
        self._mirror.set_tip(key, self.graft(None, {"root": contents.root}, files))
        return contents

    def write_archive(self, data: bytes) -> Contents:
        """Store an archive's files, without the folder that wraps them all, or raise BadSkill."""
        entries, has_modes = unpack.read(data, _is_junk)
        if not has_modes:
            entries = [one._replace(executable=one.data.startswith(b"#!")) for one in entries]
        wrapper = _wrapper([entry.path for entry in entries])
        with self._writing():
            edits: tree_edit.Edits = {
                one.path.removeprefix(f"{wrapper}/"): (self._repo.create_blob(one.data), _mode(one))
                for one in entries
            }
            root = tree_edit.edit(self._repo, None, edits)
        return Contents(str(root) if root else self.graft(None, {}), wrapper)


def _is_junk(path: str) -> bool:
    """Return whether a path is no part of any skill. A packed `node_modules` may be needed."""
    parts = (part for part in path.split("/") if part != "node_modules")
    return unpack.is_litter(path) or any(map(paths.is_bookkeeping, parts))


def _wrapper(files: list[str]) -> str:
    """Return the folder that holds all the files, unless it is one in which skills usually are."""
    tops = {path.partition("/")[0] if "/" in path else "" for path in files}
    only = tops.pop() if len(tops) == 1 else ""
    return "" if only == "skills" or only.startswith(".") else only


def _mode(entry: Entry) -> FileMode:
    if entry.is_link:
        return FileMode.LINK
    return FileMode.BLOB_EXECUTABLE if entry.executable else FileMode.BLOB
