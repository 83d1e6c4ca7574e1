"""Reading and writing Git objects in a cache repository."""

import hashlib
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType, Option, RepositoryOpenFlag, SortMode

from skillsync.git import tree_diff, tree_edit
from skillsync.git.tree_diff import TreeEntry
from skillsync.skill import limits, paths
from skillsync.skill.package import Package
from skillsync.skill.tree import Kind, Node
from skillsync.support import words
from skillsync.support.errors import BadSkill, CacheDamaged, Error
from skillsync.support.person import Person

_KINDS: dict[int, Kind] = {
    FileMode.BLOB: "file",
    FileMode.BLOB_EXECUTABLE: "executable",
    FileMode.TREE: "folder",
    FileMode.LINK: "link",
    FileMode.COMMIT: "submodule",
}
BLOB_KINDS = ("file", "executable", "link")
_TYPE_NAMES = {int(kind): kind.name.lower() for kind in ObjectType}
_RECENT_TREES = 16
_LONGEST_LINK = 4096
_KEPT_CONTENTS = 1 << 16

# libgit2's defaults would keep hundreds of megabytes of a long history.
pygit2.settings.cache_max_size(24 << 20)
pygit2.settings.mwindow_size = 16 << 20
pygit2.settings.mwindow_mapped_limit = 64 << 20
# A flat registry's `skills` tree is large and is looked into for every skill.
pygit2.settings.cache_object_limit(ObjectType.TREE, 4 << 20)


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    time: int
    message: str
    zone: int = 0
    """The author's time zone, in minutes east of UTC."""
    committer: str = ""
    committed: int = 0
    """The committer's date. `time` is the author's."""


class Contents(NamedTuple):
    """What a tree holds at any depth. It may name what is not there, but misses nothing."""

    links: bool = False
    skill_file: bool = False
    inner_skill_file: bool = False
    """Whether one of its folders holds a SKILL.md."""


class _Reading:
    """Blames the cache for a failed read. As a generator, this would cost as much as the read."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error and isinstance(error, pygit2.GitError | KeyError | ValueError | OSError):
            raise CacheDamaged(str(self._path.parent), error) from error


class Objects:
    """A repository's objects, each verified when read. It is a `skill.tree.Tree` of object ids."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reading = _Reading(path)
        self._recent: dict[str, bytes] = {}
        self._contents: dict[str, Contents] = {}
        self._folded: dict[str, dict[str, str]] = {}
        with self._reading:
            flags = RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE
            self._repo = pygit2.Repository(str(path), flags)
            self._odb = self._repo.odb
        # A repository is in a cycle with its own parts, and would keep its packs open.
        weakref.finalize(self, self._repo.free).atexit = False

    def need_files(self, tree: str) -> None:
        """Fetch in one request what a partial mirror lacks of a tree. Others lack nothing."""

    def need_changes(self, before: str | None, *afters: str) -> None:
        """As `need_files`, for both sides of what differs between one tree and others."""

    def has(self, id: str) -> bool:
        with self._reading:
            return self._odb.exists(id)

    def verify(self, id: str) -> None:
        """Raise CacheDamaged if the object is here, but is not what its id says."""
        if self.has(id):
            self._verified(id)

    def commit(self, id: str) -> Commit:
        """Return the commit itself, or the one that a tag points to."""
        with self._reading:
            return _commit(self._repo[id].peel(pygit2.Commit))

    def find_commit(self, prefix: str) -> str | None:
        try:
            found = self._repo.get(prefix)
        except (ValueError, pygit2.GitError):
            return None
        return str(found.id) if isinstance(found, pygit2.Commit) else None

    def first_parents(self, tip: str, since: str | None) -> tuple[list[str], bool]:
        """Return the commits after `since`, oldest first, and whether it is on that chain."""
        chain: list[str] = []
        with self._reading:
            commit: pygit2.Commit | None = self._repo[tip].peel(pygit2.Commit)
            while commit is not None and (id := str(commit.id)) != since:
                chain.append(id)
                parents = commit.parent_ids
                commit = self._repo[parents[0]].peel(pygit2.Commit) if parents else None
        return chain[::-1], commit is not None

    def merge_base(self, first: str, second: str) -> str | None:
        with self._reading:
            found = self._repo.merge_base(first, second)
        return str(found) if found else None

    def merge(self, ours: str, theirs: str) -> str:
        """Return the tree that merging two commits gives."""
        with self._reading:
            merged = self._repo.merge_commits(ours, theirs)
        if merged.conflicts:
            listed = {side.path for sides in merged.conflicts for side in sides if side}
            raise Error(
                f"it conflicts with what was published since, in {words.some(sorted(listed))}",
                "Its author can bring those changes in and propose it again.",
            )
        with self._writing():
            return str(merged.write_tree(self._repo))

    def may_hold(self, tree: str, name: str) -> bool:
        """Return False if no entry has this name in any case. Faster than listing a large tree."""
        return f" {name}\0".encode() in self._raw_tree(tree).lower()

    def may_hold_link(self, tree: str, name: str) -> bool:
        """Return False if no symlink has exactly this name."""
        return f"120000 {name}\0".encode() in self._raw_tree(tree)

    def contents(self, tree: str) -> Contents:
        """Return what a tree holds, without listing its paths: a tree can repeat itself."""
        if len(self._contents) > _KEPT_CONTENTS:
            self._contents = {}
        return self._look_through(tree, self._contents, limits.DEPTH)

    def _look_through(self, tree: str, known: dict[str, Contents], levels: int) -> Contents:
        if levels < 0:
            return Contents(True, True, True)
        if tree not in known:
            try:
                has_link, folders = tree_diff.outline(self._raw_tree(tree))
            except BadSkill:  # whoever reads that folder is told
                return Contents()
            has_skill_file = self.may_hold(tree, paths.SKILL_FILE.lower())
            below = [self._look_through(one, known, levels - 1) for one in folders]
            inner = any(one.skill_file for one in below)
            links = has_link or any(one.links for one in below)
            known[tree] = Contents(links, has_skill_file or inner, inner)
        return known[tree]

    def merged_in(self, merge: Commit) -> list[Commit]:
        """Return the ordinary commits that a merge brought, oldest first."""
        brought = self.commits_since(merge.parents[:1], *merge.parents[1:])
        return [commit for commit in brought if len(commit.parents) < 2]

    def commits_since(self, known: Iterable[str], *tips: str) -> list[Commit]:
        """Return every commit that `tips` reach and none of `known` does, oldest first."""
        with self._reading:
            return [_commit(commit) for commit in self._walk(known, tips)]

    def trees_since(self, known: Iterable[str], *tips: str) -> list[str]:
        """Return the root trees of `commits_since`, which take far less memory."""
        with self._reading:
            return [str(commit.tree_id) for commit in self._walk(known, tips)]

    def _walk(self, known: Iterable[str], tips: Iterable[str]) -> Iterable[pygit2.Commit]:
        walker = self._repo.walk(None, SortMode.TOPOLOGICAL | SortMode.REVERSE)
        for id in tips:
            walker.push(id)
        for id in known:
            walker.hide(id)
        return walker

    def peel(self, id: str) -> tuple[list[str], str, str]:
        """Follow annotated tags. Return their messages, and the type and id of what they tag."""
        messages = []
        with self._reading:
            found = self._repo[id]
            while isinstance(found, pygit2.Tag):
                messages.append((found.raw_message or b"").decode(errors="replace"))
                found = self._repo[found.target]
            return messages, found.type_str, str(found.id)

    def node(self, tree: str, path: str) -> Node | None:
        if not path:
            return Node("folder", tree)
        with self._reading, suppress(pygit2.GitError):
            folder = self._tree(tree)
            try:
                return _node(folder[path])
            except KeyError:
                return None
        first, _, rest = path.partition("/")
        found = next((node for name, node in self._parse_raw_tree(tree) if name == first), None)
        if found and rest:
            return self.node(found.handle, rest) if found.kind == "folder" else None
        return found

    def children(self, handle: str, path: str = "") -> list[tuple[str, Node]]:
        with self._reading, suppress(pygit2.GitError):
            return [
                ((entry.raw_name or b"").decode(errors="surrogateescape"), _node(entry))
                for entry in self._tree(handle)
            ]
        return self._parse_raw_tree(handle)

    def folded_names(self, tree: str) -> dict[str, str]:
        """Return a folder's names, by how a file system that ignores case sees them."""
        if tree not in self._folded:
            self._folded[tree] = {paths.fold(name): name for name, _ in self.children(tree)}
        return self._folded[tree]

    def leaves(self, tree: str) -> dict[str, Node]:
        """Return everything but folders under a tree, unread and unchecked, within the limits."""
        found, pending, budget = {}, [("", tree)], limits.Budget()
        while pending:
            folder, handle = pending.pop()
            for name, node in self.children(handle):
                budget.visit(path := paths.join(folder, name))
                if node.kind == "folder":
                    pending.append((path, node.handle))
                else:
                    found[path] = node
        return found

    def size(self, handle: str) -> int:
        with self._reading:
            return self._odb.read_header(handle)[1]

    def read(self, handle: str) -> bytes:
        return self._read(handle, ObjectType.BLOB)

    def changed(
        self, old: str | None, new: str | None
    ) -> dict[str, tuple[TreeEntry | None, TreeEntry | None]]:
        """Return one level of the difference between two trees."""
        return tree_diff.changed(*(self._raw_tree(id) if id else b"" for id in (old, new)))

    def link_target(self, handle: str, path: str) -> str:
        if self.size(handle) > _LONGEST_LINK:
            raise BadSkill(f"the symlink {path} is too long", "Replace it with the real content.")
        return self.read(handle).decode(errors="surrogateescape")

    def write_blob(self, data: bytes) -> str:
        with self._writing():
            return str(self._repo.create_blob(data))

    def write_package(self, package: Package) -> str:
        with self._writing():
            blobs: tree_edit.Edits = {
                path: (
                    self._repo.create_blob(file.data),
                    FileMode.BLOB_EXECUTABLE if file.executable else FileMode.BLOB,
                )
                for path, file in package.items()
            }
            return str(tree_edit.edit(self._repo, None, blobs))

    def write_nodes(self, base: str | None, nodes: Mapping[str, Node]) -> str:
        """Return the tree `base` with these objects, which are already stored, at these paths."""
        modes = {kind: FileMode(mode) for mode, kind in _KINDS.items()}
        edits: tree_edit.Edits = {
            path: (pygit2.Oid(hex=node.handle), modes[node.kind]) for path, node in nodes.items()
        }
        with self._writing():
            return str(tree_edit.edit(self._repo, self._tree(base) if base else None, edits))

    def graft(
        self,
        root: str | None,
        trees: Mapping[str, str | None],
        files: Mapping[str, bytes] | None = None,
    ) -> str:
        """Return `root` with `files` written and `trees` replaced, or removed where None."""
        if root:
            self._verify_folders_above(root, [*trees, *(files or {})])
        with self._writing():
            if "" in trees:
                return trees[""] or str(self._repo.TreeBuilder().write())
            edits = {
                path: (pygit2.Oid(hex=tree), FileMode.TREE) if tree else None
                for path, tree in trees.items()
            }
            for path, data in (files or {}).items():
                edits[path] = self._repo.create_blob(data), FileMode.BLOB
            edited = tree_edit.edit(self._repo, self._tree(root) if root else None, edits)
            return str(edited or self._repo.TreeBuilder().write())

    def _verify_folders_above(self, root: str, places: Iterable[str]) -> None:
        """Read the trees that a write builds on. In a write, damage looks like a full disk."""
        for folder in {"", *(parent for place in places for parent in paths.parents(place))}:
            if (node := self.node(root, folder)) and node.kind == "folder":
                self._verified(node.handle)

    def _read(self, id: str, expected: ObjectType) -> bytes:
        kind, data = self._verified(id)
        if kind != expected:
            raise BadSkill(f"{id} is not a Git {expected.name.lower()}", "Publish the skill again.")
        return data

    def _verified(self, id: str) -> tuple[int, bytes]:
        # libgit2 verifies with the collision-detecting SHA-1, which git already ran on arrival.
        # The processor's own finds damage just as well, in a fifth of the time.
        with self._reading:
            pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, False)
            try:
                kind, data = self._odb.read(id)
            finally:
                pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, True)
        if _id(kind, data) != id:
            raise CacheDamaged(str(self._path.parent), f"the object {id} has other content")
        return kind, data

    def _raw_tree(self, id: str) -> bytes:
        """Read a tree, keeping the last few, since one commit's new tree is the next one's old."""
        raw = self._recent.get(id)
        if raw is None:
            if len(self._recent) > 2 * _RECENT_TREES:
                for old in list(self._recent)[:-_RECENT_TREES]:  # a server's threads share this
                    self._recent.pop(old, None)
            raw = self._recent[id] = self._read(id, ObjectType.TREE)
        return raw

    def _parse_raw_tree(self, tree: str) -> list[tuple[str, Node]]:
        """List a tree that libgit2 refuses, as from 1.9.8 it does one with a name twice.

        If its hash is right, the fault is that folder's, not the cache's.
        """
        found = tree_diff.entries(self._raw_tree(tree))
        if found is None:
            raise _not_a_tree(tree)
        return [(name, Node(_KINDS.get(mode, "special"), id)) for name, mode, id in found]

    def _tree(self, id: str) -> pygit2.Tree:
        found = self._repo[id]
        if not isinstance(found, pygit2.Tree):
            raise _not_a_tree(id)
        return found

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (pygit2.GitError, OSError) as error:
            if any(sign in str(error) for sign in ("invalid object", "directory", "denied")):
                raise CacheDamaged(str(self._path.parent), error) from error
            raise Error(
                f"cannot write to the cache in {self._path.parent}: {error}",
                "Check the free space and permissions there.",
            ) from error


def _node(entry: pygit2.Object) -> Node:
    return Node(_KINDS.get(entry.filemode or 0, "special"), str(entry.id))


def _not_a_tree(id: str) -> BadSkill:
    return BadSkill(f"the folder {id} is not a Git tree", "Publish the skill again.")


def _id(kind: int, data: bytes) -> str:
    digest = hashlib.sha1(f"{_TYPE_NAMES[kind]} {len(data)}\0".encode())
    digest.update(data)
    return digest.hexdigest()


def _commit(commit: pygit2.Commit) -> Commit:
    def decode(raw: bytes) -> str:
        try:
            return raw.decode(commit.message_encoding or "utf-8", "replace")
        except LookupError:
            return raw.decode(errors="replace")

    author, committer = commit.author, commit.committer
    return Commit(
        str(commit.id),
        str(commit.tree_id),
        tuple(map(str, commit.parent_ids)),
        str(Person(decode(author.raw_name), decode(author.raw_email))),
        author.time,
        decode(commit.raw_message),
        author.offset,
        str(Person(decode(committer.raw_name), decode(committer.raw_email))),
        committer.time,
    )
