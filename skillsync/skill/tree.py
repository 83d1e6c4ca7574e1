"""Turning an untrusted tree, from Git or from disk, into a package of real files."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

from skillsync.skill import limits, paths
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill

Kind = Literal["file", "executable", "folder", "link", "submodule", "special"]
_MOST_HOPS = 40
_REPLACE = "Replace it with the real content."


class Node(NamedTuple):
    kind: Kind
    handle: str


class Tree(Protocol):
    """A package's storage. A handle means something only to the tree that gave it."""

    def children(self, handle: str, path: str) -> list[tuple[str, Node]]: ...
    def size(self, handle: str) -> int: ...
    def read(self, handle: str) -> bytes: ...
    def link_target(self, handle: str, path: str) -> str: ...


def load(tree: Tree, root: str) -> Package:
    """Check every path and limit, then read. Links inside the package become real files."""
    walk = _Walk(tree, root)
    walk.add_folder("", "", ())
    return {
        path: File(tree.read(node.handle), node.kind == "executable")
        for path, node in sorted(walk.files.items())
    }


def read_file(tree: Tree, root: str, name: str, stored: Node, most: int) -> bytes:
    """Read one file at the top of a package, through a link if need be."""
    _, node = _Walk(tree, root).follow(name, stored)
    if node.kind not in ("file", "executable"):
        raise BadSkill(f"{name} is not a file", _REPLACE)
    if tree.size(node.handle) > most:
        raise BadSkill(
            f"{name} is over the limit of {most >> 20} MiB", "Move detail to references."
        )
    return tree.read(node.handle)


class _Walk:
    def __init__(self, tree: Tree, root: str) -> None:
        self.files: dict[str, Node] = {}
        self._tree = tree
        self._budget = limits.Budget()
        self._handles = {"": root}
        self._listed: dict[str, dict[str, Node]] = {}

    def add_folder(self, real: str, shown: str, above: tuple[str, ...]) -> None:
        """Add the folder that is stored at `real`, and through links appears at `shown`."""
        for name, stored in self._list(real).items():
            path = paths.join(shown, name)
            self._budget.visit(path)
            target, node = self.follow(paths.join(real, name), stored)
            if node.kind == "folder":
                if target == real or target in above:
                    raise BadSkill(f"the symlink {path} loops", _REPLACE)
                self.add_folder(target, path, (*above, real))
            elif node.kind in ("file", "executable"):
                if shown != real:
                    paths.check_folder(shown, [name])
                self._budget.add_file(self._tree.size(node.handle))
                self.files[path] = node
            else:
                what = "a Git submodule" if node.kind == "submodule" else "not a regular file"
                raise BadSkill(f"{path} is {what}", _REPLACE)

    def follow(self, path: str, node: Node) -> tuple[str, Node]:
        """Resolve a link as the kernel would, but never above the package."""
        if node.kind != "link":
            return path, node
        here, pending, hops = paths.parent(path), [paths.base(path)], 0
        while pending:
            part = pending.pop()
            if part == ".." and not here:
                raise BadSkill(f"the symlink {path} leaves the package", _REPLACE)
            if part in ("", ".", ".."):
                here = paths.parent(here) if part == ".." else here
                node = Node("folder", self._handles[here])
                continue
            if here not in self._listed:
                self._budget.follow_links(len(self._list(here)))
            found = self._listed[here].get(part)
            if found is None or (pending and found.kind not in ("folder", "link")):
                raise BadSkill(f"the symlink {path} points to nothing in the package", _REPLACE)
            node, step = found, paths.join(here, part)
            if node.kind != "link":
                here = step
                continue
            target, hops = self._tree.link_target(node.handle, step), hops + 1
            if hops > _MOST_HOPS:
                raise BadSkill(f"the symlink {path} loops", _REPLACE)
            if target.startswith("/"):
                raise BadSkill(f"the symlink {path} leaves the package", _REPLACE)
            self._budget.follow_links(target.count("/") + 1)
            pending += reversed(target.split("/"))
        return here, node

    def _list(self, folder: str) -> Mapping[str, Node]:
        if folder not in self._listed:
            children = self._tree.children(self._handles[folder], folder)
            paths.check_folder(folder, (name for name, _ in children))
            self._listed[folder] = dict(children)
            for name, node in children:
                if node.kind == "folder":
                    self._handles[paths.join(folder, name)] = node.handle
        return self._listed[folder]
