"""Which revision brought each line of a skill's file."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from skillsync.git import merge
from skillsync.registry.read import tree_skills, which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import limits, paths, tree
from skillsync.skill.package import File
from skillsync.support import text
from skillsync.support.errors import BadSkill

_CPU_SECONDS = 2


class Origin(NamedTuple):
    revision: Revision
    is_certain: bool = True
    """False if the line may be older, since the history before is hidden or too long to read."""


class _Version(NamedTuple):
    blob: str
    revision: Revision
    """The first that had this content."""


def origins(registry: Registry, revision: Revision, path: str) -> list[Origin]:
    """Return the origin of each line of a text file. A revert gives lines back to their authors."""
    history = [one for one in registry.history(revision) if one.tree]
    newer, *older = _versions(registry, history, path)
    lines, deadline = _lines(registry, path, newer), time.thread_time() + _CPU_SECONDS
    found: dict[int, Origin] = {}
    untraced = {number: number for number in range(len(lines))}  # to their places in `lines`
    is_whole = True
    for version in older:
        if not untraced or time.thread_time() > deadline:
            is_whole = False
            break
        earlier = _lines(registry, path, version)
        kept = merge.kept_lines(earlier, lines)
        found |= {
            number: Origin(newer.revision) for number, at in untraced.items() if at not in kept
        }
        untraced = {number: kept[at] for number, at in untraced.items() if at in kept}
        newer, lines = version, earlier
    may_be_older = newer.revision is history[-1] and newer.revision.number != 1
    found |= dict.fromkeys(untraced, Origin(newer.revision, is_whole and not may_be_older))
    return [found[number] for number in sorted(found)]


def _versions(registry: Registry, history: list[Revision], path: str) -> Iterator[_Version]:
    """Yield the file's contents, newest first, without those that a revert has undone."""
    blobs = [_blob(registry, one.tree or "", path) for one in history]
    for position in which.past_reverts(blobs):
        if (blob := blobs[position]) is None:
            return
        yield _Version(blob, history[position])


def _blob(registry: Registry, root: str, path: str) -> str | None:
    objects = registry.objects
    if paths.is_skill_file(path) and (main := tree_skills.skill_file(objects, root)):
        path = main[0]  # a publish mends the spelling of its name
    if objects.contents(root).links:
        with suppress(BadSkill):
            path = tree.linked_files(objects, root).get(path, path)
    node = objects.node(root, path)
    return node.handle if node and node.kind in ("file", "executable") else None


def _lines(registry: Registry, path: str, version: _Version) -> list[str]:
    if registry.objects.size(version.blob) > limits.SHOWN_TEXT_BYTES:
        return []
    stored = {path: File(registry.objects.read(version.blob))}
    data = registry.large_files.resolve(stored, registry.lfs_settings)[path].data
    return text.lines(text.decode_leniently(data))
