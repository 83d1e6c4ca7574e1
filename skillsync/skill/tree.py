"""Turning an untrusted tree, from Git or from disk, into a package of real files."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol

from skillsync.skill import limits, paths
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill

Kind = Literal["file", "executable", "folder", "link", "submodule", "special"]
_MOST_HOPS = 40
_UNNAMEABLE = re.compile("[\0\ud800-\udfff]")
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


class Repository(Tree, Protocol):
    def node(self, tree: str, path: str) -> Node | None: ...


def load(tree: Tree, root: str) -> Package:
    """Check every path and limit, then read. Links inside the package become real files."""
    walk = _Walk(tree, root)
    walk.add_folder("", "", ())
    return {
        path: File(tree.read(node.handle), node.kind == "executable")
        for path, node in sorted(walk.files.items())
    }


def linked_files(tree: Tree, root: str) -> dict[str, str]:
    """Return the real path of each file of a package that is reached through a link."""
    walk = _Walk(tree, root)
    walk.add_folder("", "", ())
    return walk.linked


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
    _BOUNDS = "the package"

    def __init__(self, tree: Tree, root: str) -> None:
        self.files: dict[str, Node] = {}
        self.linked: dict[str, str] = {}
        self._tree = tree
        self._budget = limits.Budget()
        self._handles: dict[str, str] = {"": root}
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
                if target != path:
                    self.linked[path] = target
            else:
                what = "a Git submodule" if node.kind == "submodule" else "not a regular file"
                raise BadSkill(f"{path} is {what}", _REPLACE)

    def follow(self, path: str, node: Node) -> tuple[str, Node]:
        """Resolve a link as the kernel would, but never above the root."""
        if node.kind != "link":
            return path, node
        here, pending, hops = paths.parent(path), [paths.base(path)], 0
        while pending:
            part = pending.pop()
            if part == ".." and not here:
                raise BadSkill(f"the symlink {path} leaves {self._BOUNDS}", _REPLACE)
            if part in ("", ".", ".."):
                here = self._leave(here) if part == ".." else here
                node = Node("folder", self._handles[here])
                continue
            found = self._child(here, part)
            if found is None or (pending and found.kind not in ("folder", "link")):
                raise BadSkill(f"the symlink {path} points to nothing in {self._BOUNDS}", _REPLACE)
            node, step = found, paths.join(here, part)
            if node.kind != "link":
                here = step
                continue
            target, hops = self._tree.link_target(node.handle, step), hops + 1
            if hops > _MOST_HOPS:
                raise BadSkill(f"the symlink {path} loops", _REPLACE)
            if target.startswith("/"):
                raise BadSkill(f"the symlink {path} leaves {self._BOUNDS}", _REPLACE)
            self._budget.follow_links(target.count("/") + 1)
            pending += reversed(target.split("/"))
        return here, node

    def _leave(self, folder: str) -> str:
        return paths.parent(folder)

    def _child(self, folder: str, name: str) -> Node | None:
        if folder not in self._listed:
            self._budget.follow_links(len(self._list(folder)))
        return self._listed[folder].get(name)

    def _list(self, folder: str) -> Mapping[str, Node]:
        if folder not in self._listed:
            stored = self._tree.children(self._handles[folder], folder)
            children = [child for child in stored if child[0] != paths.FINDER_ICON]
            paths.check_folder(folder, (name for name, _ in children))
            self._listed[folder] = dict(children)
            for name, node in children:
                if node.kind == "folder":
                    self._handles[paths.join(folder, name)] = node.handle
        return self._listed[folder]


class RepositoryWalk(_Walk):
    """Lists the package at `home`, whose links may lead anywhere in the repository `root`."""

    _BOUNDS = "the repository"

    def __init__(self, repository: Repository, root: str, home: str) -> None:
        super().__init__(repository, root)
        self.has_left = False
        """Whether a link has led out of the package, even if only to come back."""
        self.targets: set[str] = set()
        """The paths outside the package on which the result depends, even if the walk fails."""
        self._repository = repository
        self._home = home
        self._entered: str | None = None
        for folder in (*paths.parents(home), home) if home else ():
            self._look_up(paths.parent(folder), paths.base(folder))

    def add_package(self) -> None:
        self.add_folder(self._home, "", ())
        if not any(map(paths.is_skill_file, self.files)):
            raise BadSkill(f"{paths.SKILL_FILE} is not a file", _REPLACE)

    def find(self, path: str) -> tuple[str, Node]:
        """Return where a path from the root really is, and what is there."""
        here, node = "", Node("folder", self._handles[""])
        for name in filter(None, path.split("/")):
            found = self._child(here, name) if node.kind == "folder" else None
            if found is None:
                raise BadSkill(f"there is no {path} in {self._BOUNDS}")
            here, node = self.follow(paths.join(here, name), found)
        return here, node

    def follow(self, path: str, node: Node) -> tuple[str, Node]:
        target, found = super().follow(path, node)
        if node.kind == "link":
            self._depend_on(target)
        return target, found

    def _leave(self, folder: str) -> str:
        self.has_left = self.has_left or folder == self._home
        if folder == self._entered:  # `a/../b` leads nowhere once `a` is gone
            self._depend_on(folder)
        return paths.parent(folder)

    def _child(self, folder: str, name: str) -> Node | None:
        found = self._look_up(folder, name)
        self._entered = paths.join(folder, name)
        if found is None or found.kind != "folder":
            self._depend_on(self._entered)
        return found

    def _look_up(self, folder: str, name: str) -> Node | None:
        """Find one name without listing its folder, which may hold thousands of skills."""
        if _UNNAMEABLE.search(name):
            return None
        found = self._repository.node(self._handles[folder], name)
        if found and found.kind == "folder":
            self._handles[paths.join(folder, name)] = found.handle
        return found

    def _depend_on(self, path: str) -> None:
        if not paths.within(path, self._home):
            self.targets.add(path)
