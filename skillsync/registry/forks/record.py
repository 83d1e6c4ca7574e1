"""The file in a fork's folder that says where the fork came from.

Any editor of the skill can write it, so it is untrusted input.
"""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry.read.registry import Registry
from skillsync.skill import names
from skillsync.skill.package import File
from skillsync.skill.pin import Pin
from skillsync.support import formats, text
from skillsync.support.errors import BadSkill, UsageError

FILE = ".skillsync-fork.json"
_MOST_BYTES = 64 << 10
_HINT = "Mend that file, or put back the one from an earlier revision."


class ForkRecord(NamedTuple):
    fork: str
    """The fork's own name. In a skill of any other name, the record does not count."""
    source: Source
    name: str
    path: str
    commit: str
    tree: str
    sha256: str
    """The digest of the files as they were taken: renamed, with the licence, without this file."""

    @property
    def pin(self) -> Pin:
        """The upstream revision that was taken, in the terms by which a lock follows a skill."""
        where = (self.name, str(self.source), self.path)
        return Pin(*where, None, None, self.commit, self.tree, self.sha256, None, (), None)

    @property
    def origin(self) -> str:
        """The upstream skill and commit, for people."""
        return f"{self.path or self.name} in {self.source} at {self.commit[:7]}"

    def as_json(self) -> dict[str, Any]:
        return {
            "source": str(self.source),
            "name": self.name,
            "path": self.path,
            "commit": self.commit,
            "tree": self.tree,
        }


def render(record: ForkRecord, earlier: File | None = None) -> File:
    """Return the record's file, keeping any unknown keys of the `earlier` one."""
    data = json.loads(text.decode(earlier.data)) if earlier else {}
    data |= {
        "format": formats.FORMAT,
        "name": record.fork,
        "upstream": data.get("upstream", {}) | record.as_json(),
        "sha256": record.sha256,
    }
    return File(f"{json.dumps(data, indent=2)}\n".encode())


def stored(registry: Registry, tree: str | None) -> File | None:
    """Return the record's file in a skill's tree, without reading the skill's other files."""
    node = registry.objects.node(tree, FILE) if tree else None
    if node is None:
        return None
    if node.kind not in ("file", "executable") or registry.objects.size(node.handle) > _MOST_BYTES:
        raise BadSkill(f"{FILE} is not an ordinary file of up to {_MOST_BYTES >> 10} KiB", _HINT)
    found = {FILE: File(registry.objects.read(node.handle))}
    return registry.large_files.resolve(found, registry.lfs_settings)[FILE]


def read(registry: Registry, name: str, tree: str | None) -> ForkRecord | None:
    """Return the record of the skill `name`, or None if it is no fork. Raises if it is damaged."""
    file = stored(registry, tree)
    return parse(file, name) if file else None


def parse(file: File, name: str) -> ForkRecord | None:
    """Parse a record, or return None if it belongs to a skill other than `name`."""
    label = f"{FILE} of {name}"
    try:
        content = text.decode(file.data)
    except ValueError as error:
        raise BadSkill(f"{label} cannot be read: {error}", _HINT) from None
    table = formats.parse(content, label, _HINT, numbered=True, syntax="json")
    if table.need("name", str) != name:
        return None
    upstream = table.table("upstream")
    source = _source(upstream)
    if not names.is_valid(upstream.need("name", str)):
        raise upstream.wrong("name", "is not a skill's name")
    return ForkRecord(
        name,
        source,
        upstream.need("name", str),
        _printable(upstream, "path"),
        _digits(upstream, "commit", 40),
        _digits(upstream, "tree", 40),
        _digits(table, "sha256", 64),
    )


def _source(table: formats.Table) -> Source:
    """Return an address that means the same on every machine, and holds no credential."""
    written = _printable(table, "source")
    wrong = table.wrong("source", "must be a full Git URL or path, without a credential")
    try:
        source = source_syntax.parse(written, Path(os.devnull))
    except UsageError:
        raise wrong from None
    if source.user_info or (source.path and not written.startswith(("/", "file://"))):
        raise wrong
    return source


def _printable(table: formats.Table, key: str) -> str:
    value = table.need(key, str)
    if re.search("[\x00-\x1f\ud800-\udfff]", value):
        raise table.wrong(key, "holds a control character or invalid Unicode")
    return value


def _digits(table: formats.Table, key: str, length: int) -> str:
    value = table.need(key, str)
    if not re.fullmatch(f"[0-9a-f]{{{length}}}", value):
        raise table.wrong(key, f"must be {length} hexadecimal digits")
    return value
