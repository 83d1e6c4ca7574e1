"""Finding and reading skills in plain folders."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

import pathspec

from skillsync.skill import limits, package, paths, summary, tree
from skillsync.skill.package import File, Package
from skillsync.skill.summary import Summary
from skillsync.skill.tree import Kind, Node
from skillsync.support import text
from skillsync.support.errors import BadSkill, Error

_IGNORE_FILES = (".gitignore", ".skillignore")


@dataclass
class LocalSkill:
    folder: Path
    files: Package
    summary: Summary
    left_out: list[str]

    def mended(self) -> tuple[Package, list[str]]:
        """The package as published: only what makes agents miss a skill is rewritten."""
        files, mends = dict(self.files), []
        name = package.skill_file(files)
        assert name is not None
        file = files.pop(name)
        if name != paths.SKILL_FILE:
            mends.append(f"renamed {name} to {paths.SKILL_FILE}")
        if encoding := text.marked_encoding(file.data):
            file = File(file.data.decode(encoding).encode(), file.executable)
            recoded = "" if encoding == "utf-8-sig" else f" ({encoding.upper()} became UTF-8)"
            mends.append(f"removed the byte-order mark from {paths.SKILL_FILE}{recoded}")
        return {paths.SKILL_FILE: file, **files}, mends


def discover(start: Path) -> list[Path]:
    """The outermost skills at or under `start`, which may also be a SKILL.md."""
    if start.is_file() and paths.is_skill_file(start.name):
        return [start.parent]
    if not start.is_dir():
        raise Error(f"{start} is not a folder", "Give a folder that holds a SKILL.md.")
    found: list[Path] = []
    pending, seen = [start], set()
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        children = sorted(folder.iterdir(), reverse=True)
        if any(_defines_skill(child) for child in children):
            found.append(folder)
        elif folder == start or not folder.is_symlink():
            # Installers link single skills into place; a link to anything wider is not searched.
            pending += [c for c in children if os.path.isdir(c) and not paths.is_junk(c.name)]
    return found


def read(folder: Path) -> LocalSkill:
    """Raises BadSkill for unsafe paths and limits. Front matter problems are in the summary."""
    disk = _Disk(folder)
    try:
        files = tree.load(disk, str(folder))
    except OSError as error:
        raise BadSkill(f"{error.filename}: {error.strerror}", "Make it readable.") from None
    name = package.skill_file(files)
    if name is None:
        raise BadSkill("it has no SKILL.md", "Run `skillsync new NAME` for a template.")
    if len(files[name].data) > limits.SKILL_FILE_BYTES:
        raise BadSkill(
            f"{name} is over the limit of {limits.SKILL_FILE_BYTES >> 20} MiB",
            "Move detail to references.",
        )
    about = summary.read(files[name].data, os.path.basename(os.path.abspath(folder)))
    return LocalSkill(folder, files, about, sorted(disk.left_out))


def _defines_skill(path: Path) -> bool:
    if path.name == paths.SKILL_FILE:
        return not os.path.isdir(path)
    if not paths.is_skill_file(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return summary.opens_front_matter(file.read(summary.OPENING_BYTES))


class _Disk:
    """A folder as a `Tree`, without junk or what its own ignore files name."""

    def __init__(self, root: Path) -> None:
        self.left_out: list[str] = []
        self._root = root.resolve()
        self._rules: dict[str, pathspec.GitIgnoreSpec] = {}

    def children(self, handle: str, path: str) -> list[tuple[str, Node]]:
        self._read_rules(handle, path)
        kept = []
        with os.scandir(handle) as entries:
            for entry in entries:
                kind = _kind(entry.stat(follow_symlinks=False).st_mode)
                shown = paths.join(path, entry.name) + ("/" if kind == "folder" else "")
                if paths.is_junk(entry.name) or self._ignored(shown):
                    self.left_out.append(shown)
                else:
                    kept.append((entry.name, Node(kind, entry.path)))
        return sorted(kept)

    def size(self, handle: str) -> int:
        return os.lstat(handle).st_size

    def read(self, handle: str) -> bytes:
        return Path(handle).read_bytes()

    def link_target(self, handle: str, path: str) -> str:
        target = os.readlink(handle)
        if os.path.isabs(target) and Path(os.path.realpath(target)).is_relative_to(self._root):
            return os.path.relpath(os.path.realpath(target), (self._root / path).parent)
        return target

    def _read_rules(self, handle: str, path: str) -> None:
        lines: list[str] = []
        for file in (Path(handle, name) for name in _IGNORE_FILES):
            if file.is_file() and file.stat().st_size <= limits.SKILL_FILE_BYTES:
                data = file.read_bytes()
                encoding = text.marked_encoding(data) or "utf-8"
                lines += data.decode(encoding, "replace").splitlines()
        if lines:
            self._rules[path] = pathspec.GitIgnoreSpec.from_lines(filter(_is_pattern, lines))

    def _ignored(self, shown: str) -> bool:
        if not self._rules or paths.is_skill_file(shown):
            return False
        for folder in reversed(["", *paths.parents(shown.rstrip("/"))]):
            if rules := self._rules.get(folder):
                verdict = rules.check_file(shown[len(folder) :].lstrip("/")).include
                if verdict is not None:
                    return verdict
        return False


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed pattern, where pathspec raises."""
    try:
        pathspec.GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _kind(mode: int) -> Kind:
    if stat.S_ISREG(mode):
        return "executable" if mode & stat.S_IXUSR else "file"
    return "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "special"
