"""Finding and reading skills in plain folders."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skillsync.skill import ignore, limits, package, paths, tree
from skillsync.skill.boundary import Boundary
from skillsync.skill.metadata import summary
from skillsync.skill.metadata.summary import Summary
from skillsync.skill.package import File, Package
from skillsync.skill.tree import Kind, Node
from skillsync.support import events, text
from skillsync.support.errors import BadSkill, Error
from skillsync.support.files import create

IGNORE_FILES = (".gitignore", ".skillignore")
# Under any name, a folder that holds one of these is an environment of Python's or of conda's.
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta/history")


class Selection(NamedTuple):
    """Which of a folder's files to read, beyond what its own ignore files say."""

    keep: Collection[str] = ()
    """Files that are already published, so that nothing leaves them out or respells them."""
    include: Collection[str] = ()
    """Files and folders that a person asked for by name, so that no ignore rule applies."""
    exclude: Collection[str] = ()
    """Files and folders to leave out as if they were ignored."""
    ignored_outside: Callable[[str, bool], bool] | None = None
    """Tells, of a path and whether it is a folder, if rules above the skill ignore it."""
    composing: bool = True
    """Whether to compose the names that macOS decomposes, as Git does there."""
    boundary: Boundary | None = None
    """Where links may lead outside the skill. Without one, they must stay inside it."""


_OWN_RULES_ONLY = Selection()


@dataclass
class LocalSkill:
    folder: Path
    files: Package
    summary: Summary
    left_out: list[str]
    linked: dict[str, str]
    """The links that lead out of the folder, each with its target's path in the boundary."""
    on_disk: bool
    has_modes: bool = True
    """False if the disk could not say which files are executable."""

    def mended(self) -> tuple[Package, list[str]]:
        return mend(self.files)


def mend(original: Package) -> tuple[Package, list[str]]:
    """Return a package as it is published, and a note of each fix to what agents would miss."""
    files, mends = dict(original), []
    name = package.skill_file(files)
    assert name is not None
    file = files.pop(name)
    if name != paths.SKILL_FILE:
        mends.append(f"renamed {name} to {paths.SKILL_FILE}")
    if encoding := text.marked_encoding(file.data):
        file = File(text.without_mark(file.data), file.executable)
        recoded = "" if encoding == "utf-8-sig" else f" ({encoding.upper()} became UTF-8)"
        mends.append(f"removed the byte-order mark from {paths.SKILL_FILE}{recoded}")
    return {paths.SKILL_FILE: file, **files}, mends


def discover(start: Path, *, below: bool = False) -> list[Path]:
    """Return the outermost skills at or under `start`, which may also be a SKILL.md.

    A folder that only mirrors one of them by links is left out. With `below`, so is `start`.
    """
    if start.is_file() and paths.is_skill_file(start.name):
        return [start.parent]
    if not start.is_dir():
        raise Error(f"{start} is not a folder", "Give a folder that holds a SKILL.md.")
    found: list[Path] = []
    links: list[Path] = []
    pending = [start]
    while pending:
        folder = pending.pop()
        children = _children(folder, start)
        if not (below and folder == start) and any(map(_defines_skill, children)):
            found.append(folder)
            continue
        for child in children:
            if os.path.isdir(child) and not (paths.is_junk(child.name) or _is_environment(child)):
                (links if child.is_symlink() else pending).append(child)
    # Installers link single skills into place; a link to anything wider is not searched.
    seen = {folder.resolve() for folder in found} if links else set()
    for link in sorted(links):
        real = link.resolve()
        if seen.isdisjoint((real, *real.parents)) and any(
            map(_defines_skill, _children(link, start))
        ):
            seen.add(real)
            found.append(link)
    if mirrors := {folder: file for folder in found if (file := _mirrored(folder))}:
        originals = {folder.resolve() for folder in found if folder not in mirrors}
        found = [f for f in found if f not in mirrors or originals.isdisjoint(mirrors[f].parents)]
    return sorted(found)


def read(
    folder: Path, selection: Selection = _OWN_RULES_ONLY, content: Package | None = None
) -> LocalSkill:
    """Read the skill in `folder`, without the files that are not to be published.

    With `content`, the folder is taken to hold that, and the disk is not read.
    Raises BadSkill for unsafe paths and limits. Front matter problems are in the summary.
    """
    disk = _Disk(folder, selection) if content is None else _Memory(folder, selection, content)
    try:
        files = tree.load(disk, str(folder))
    except OSError as error:
        raise BadSkill(f"{error.filename}: {error.strerror}", "Make it readable.") from None
    if respelt := paths.respelt(files, selection.keep):
        files = dict(sorted((respelt.get(path, path), file) for path, file in files.items()))
    name = package.skill_file(files)
    if name is None:
        raise BadSkill("it has no SKILL.md", "Run `skillsync new NAME` for a template.")
    if len(files[name].data) > limits.SKILL_FILE_BYTES:
        raise BadSkill(
            f"{name} is over the limit of {limits.SKILL_FILE_BYTES >> 20} MiB",
            "Move detail to references.",
        )
    about = summary.read(files[name].data, os.path.basename(os.path.abspath(folder)))
    return LocalSkill(folder, files, about, sorted(disk.left_out), disk.linked, content is None)


def load(folder: Path, selection: Selection) -> Package:
    """Return the files of a folder that is not a skill, under the same rules and limits."""
    return tree.load(_Disk(folder, selection), str(folder))


def write(root: Path, content: Package) -> None:
    for path, file in content.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        create(root / path, file.data, 0o755 if file.executable else 0o644)


def _children(folder: Path, start: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except PermissionError:
        if folder == start:
            raise
        events.warn(f"{folder} cannot be read, so any skill in it is left out")
        return []


def _defines_skill(path: Path) -> bool:
    if path.name == paths.SKILL_FILE:
        return not os.path.isdir(path)
    if not paths.is_skill_file(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return summary.opens_front_matter(file.read(summary.OPENING_BYTES))


def _is_environment(folder: str | Path) -> bool:
    return any(os.path.isfile(os.path.join(folder, sign)) for sign in _ENVIRONMENT_SIGNS)


def _mirrored(folder: Path) -> Path | None:
    """Return the SKILL.md that a folder's own is a link to, if it holds nothing but links."""
    file = folder / paths.SKILL_FILE
    if not file.is_symlink():
        return None
    real = Path(os.path.realpath(file))
    held = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    only_links = all(path.is_symlink() or paths.is_by_product(path.name) for path in held)
    return real if only_links and paths.is_skill_file(real.name) and real.is_file() else None


class _Disk:
    """A folder as a `Tree`, without junk, ignored files or what the selection leaves out."""

    def __init__(self, root: Path, selection: Selection) -> None:
        # A copy of a skill that ships a decomposed name keeps its names as they are.
        is_composed = all(paths.composed(path) == path for path in selection.keep)
        self._composing = sys.platform == "darwin" and selection.composing and is_composed
        self._selection = selection._replace(
            include=set(map(self._spelt, selection.include)),
            exclude=set(map(self._spelt, selection.exclude)),
        )
        named = (*selection.keep, *self._selection.include)
        needed = (*selection.keep, *paths.folders_of(named))
        self._needed = set(map(paths.composed, needed))
        self._unwanted: set[str] = set()
        self.left_out: list[str] = []
        self.linked: dict[str, str] = {}
        self._root = root.resolve()
        self._rules: dict[str, ignore.Rules] = {}
        self._budget = ignore.IgnoreBudget()

    def children(self, handle: str, path: str) -> list[tuple[str, Node]]:
        self._read_rules(handle, path)
        kept = []
        for name, node in self._list(handle, path):
            shown = paths.join(path, name) + ("/" if node.kind == "folder" else "")
            if self._leaves_out(shown, node):
                self.left_out.append(shown)
            elif node.kind == "link":
                kept.append((name, self._from_outside(shown, node) or node))
            else:
                kept.append((name, node))
        paths.check_encoding(name for name, _ in kept)
        return sorted(kept)

    def size(self, handle: str) -> int:
        return os.lstat(handle).st_size

    def read(self, handle: str) -> bytes:
        return Path(handle).read_bytes()

    def link_target(self, handle: str, path: str) -> str:
        target = os.readlink(handle)
        may_return = os.path.isabs(target) or (self._selection.boundary and ".." in target)
        if may_return and (real := Path(os.path.realpath(handle))).is_relative_to(self._root):
            target = os.path.relpath(real, os.path.realpath(os.path.dirname(handle)))
        return self._spelt(target)

    def _from_outside(self, path: str, link: Node) -> Node | None:
        """Return what a link brings from around the skill, or None if it is an inner one."""
        boundary, real = self._selection.boundary, Path(os.path.realpath(link.handle))
        if boundary is None or (real.is_relative_to(self._root) and not self._is_linked(path)):
            return None
        places = (Path(os.path.realpath(self._root / one)) for one in ("", *paths.parents(path)))
        if real.is_relative_to(boundary.root) and any(at.is_relative_to(real) for at in places):
            raise BadSkill(f"the symlink {path} loops", "Link to a folder that does not hold it.")
        boundary.check(path, real)
        self.linked[path] = real.relative_to(boundary.root).as_posix()
        return Node(_kind(real.stat().st_mode), str(real))

    def _is_linked(self, path: str) -> bool:
        """Return whether a path lies in a folder that a link has brought from outside."""
        return bool(self.linked) and any(above in self.linked for above in paths.parents(path))

    def _is_environment(self, node: Node) -> bool:
        return node.kind in ("folder", "link") and _is_environment(node.handle)

    def _spelt(self, text: str) -> str:
        return paths.composed(text) if self._composing else text

    def _list(self, handle: str, path: str) -> Iterator[tuple[str, Node]]:
        with os.scandir(handle) as entries:
            for entry in entries:
                kind = _kind(entry.stat(follow_symlinks=False).st_mode)
                yield self._spelt(entry.name), Node(kind, entry.path)

    def _ignore_lines(self, handle: str, shown: str) -> list[str]:
        return ignore.read_lines(Path(handle, paths.base(shown)), shown)

    def _read_rules(self, handle: str, path: str) -> None:
        lines = []
        for name in IGNORE_FILES:
            lines += self._ignore_lines(handle, paths.join(path, name))
        if lines:
            self._budget.add_rules(len(lines))
            self._rules[path] = ignore.Rules([self._spelt(line) for line in lines])

    def _leaves_out(self, shown: str, node: Node) -> bool:
        """Whether to skip a path. An unwanted folder is still entered for a needed file in it."""
        path = shown.rstrip("/")
        boundary = self._selection.boundary
        if boundary and self._is_linked(path) and not boundary.shares(Path(node.handle)):
            return True
        if self._is_unwanted(path, node):
            self._unwanted.add(path)
        return path in self._unwanted and paths.composed(path) not in self._needed

    def _is_unwanted(self, path: str, node: Node) -> bool:
        is_folder = node.kind == "folder"
        if any(map(paths.is_junk, path.split("/"))):
            return True
        if path in self._selection.include or paths.is_skill_file(path):
            return False
        if path in self._selection.exclude or paths.parent(path) in self._unwanted:
            return True
        if self._is_environment(node):
            return True
        for folder in reversed(["", *paths.parents(path)]):
            if rules := self._rules.get(folder):
                inner = path.removeprefix(folder).lstrip("/")
                if rule := next(rules.matching(inner, is_folder, self._budget), None):
                    return rule.ignores
        outside = self._selection.ignored_outside
        return outside is not None and not self._is_linked(path) and outside(path, is_folder)


class _Memory(_Disk):
    """A package in memory, selected as a folder is. Its handles are its paths."""

    def __init__(self, root: Path, selection: Selection, content: Package) -> None:
        super().__init__(root, selection._replace(composing=False))
        self._content = content
        self._nodes: dict[str, set[Node]] = defaultdict(set)
        for path, file in content.items():
            for above in paths.parents(path):
                self._nodes[paths.parent(above)].add(Node("folder", above))
            kind: Kind = "executable" if file.executable else "file"
            self._nodes[paths.parent(path)].add(Node(kind, path))

    def size(self, handle: str) -> int:
        return len(self.read(handle))

    def read(self, handle: str) -> bytes:
        return self._content[handle].data

    def _is_environment(self, node: Node) -> bool:
        return any(paths.join(node.handle, sign) in self._content for sign in _ENVIRONMENT_SIGNS)

    def _list(self, handle: str, path: str) -> Iterator[tuple[str, Node]]:
        return ((paths.base(node.handle), node) for node in self._nodes[path])

    def _ignore_lines(self, handle: str, shown: str) -> list[str]:
        return ignore.split_lines(self.read(shown), shown) if shown in self._content else []


def _kind(mode: int) -> Kind:
    if stat.S_ISREG(mode):
        return "executable" if mode & stat.S_IXUSR else "file"
    return "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "special"
