"""Reading a package in memory as `skill.folder`, `marker` and `stamp` read a folder."""

import os
from pathlib import Path

from skillsync.skill import folder, ignore, limits, package, paths, pin, tree
from skillsync.skill.folder import LocalSkill, Selection
from skillsync.skill.marker import Marker
from skillsync.skill.metadata import summary
from skillsync.skill.package import Fingerprint, Package
from skillsync.skill.tree import Kind, Node
from skillsync.support import formats, text
from skillsync.support.errors import BadSkill, Error


def read(place: Path, content: Package, selection: Selection) -> LocalSkill:
    """Return the skill that a folder at `place` would be if it held `content`."""
    memory = _Memory(place, content, selection)
    files = tree.load(memory, "")
    name = package.skill_file(files)
    if name is None or len(files[name].data) > limits.SKILL_FILE_BYTES:
        raise BadSkill(f"it has no SKILL.md of at most {limits.SKILL_FILE_BYTES >> 20} MiB")
    about = summary.read(files[name].data, place.name)
    return LocalSkill(place, files, about, sorted(memory.left_out))


def parse_marker(data: bytes) -> Marker:
    table, files = _table(data), {}
    for path, line in table.need("files", dict).items():
        try:
            mode, size, sha256 = line.split(" ")
            files[path] = Fingerprint(mode == "755", int(size), sha256)
        except (ValueError, AttributeError):
            raise table.wrong("files", f"has a damaged line for {path}") from None
    installed = pin.read(table)
    if package.digest(files) != installed.sha256:
        raise table.wrong("files", "does not match `sha256`")
    editing = table.table("editing").strings("saved") if "editing" in table.data else None
    return Marker(installed, files, editing)


def parse_stamp(data: bytes, name: str) -> str | None:
    table = _table(data)
    return table.need("tree", str) if table.need("name", str) == name else None


def _table(data: bytes) -> formats.Table:
    if len(data) > formats.MAX_BYTES:
        raise Error("the file is too large")
    try:
        return formats.parse(text.decode(data), "the file", "", numbered=True, syntax="json")
    except ValueError as error:
        raise Error(f"the file cannot be read: {error}") from None


class _Memory(folder._Disk):
    """A package as a `Tree` whose handles are paths, selected by the rules for a folder."""

    def __init__(self, place: Path, content: Package, selection: Selection) -> None:
        super().__init__(place, selection)
        self._content = content
        self._entries: dict[str, set[tuple[str, Kind]]] = {"": set()}
        for path, file in content.items():
            for above in paths.parents(path):
                self._add(above, "folder")
            self._add(path, "executable" if file.executable else "file")

    def children(self, handle: str, path: str) -> list[tuple[str, Node]]:
        self._read_rules(handle, path)
        kept = []
        for inner, kind in sorted(self._entries[path]):
            shown = f"{inner}/" if kind == "folder" else inner
            if self._leaves_out(shown):
                self.left_out.append(shown)
            else:
                kept.append((paths.base(inner), Node(kind, inner)))
        return kept

    def size(self, handle: str) -> int:
        return len(self.read(handle))

    def read(self, handle: str) -> bytes:
        return self._content[handle].data

    def _add(self, path: str, kind: Kind) -> None:
        self._entries.setdefault(paths.parent(path), set()).add((path, kind))

    def _read_rules(self, handle: str, path: str) -> None:
        lines = []
        for name in folder._IGNORE_FILES:
            if file := self._content.get(shown := paths.join(path, name)):
                if len(file.data) > limits.IGNORE_BYTES:
                    most = limits.IGNORE_BYTES >> 10
                    raise BadSkill(f"{shown} is over the limit of {most:,} KiB", "Shorten it.")
                lines += text.unix_lines(os.fsdecode(text.without_mark(file.data))).split("\n")
        if lines:
            self._budget.add_rules(len(lines))
            self._rules[path] = ignore.Rules(lines)
