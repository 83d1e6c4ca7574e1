"""Refs beside the branch that each hold one small file or notes, read without history.

They stay out of the registry's mirror, where many refs and their old commits would slow installs.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

from skillsync.git import commits, transport
from skillsync.git.mirror import temporary_mirror
from skillsync.git.objects import Objects
from skillsync.git.source import Source
from skillsync.support import once, ref_names
from skillsync.support.errors import BadSkill, CacheDamaged


class Content(NamedTuple):
    data: bytes | None
    """None if the file is missing or too large."""
    time: int = 0
    """When it was committed."""


class Update(NamedTuple):
    old: str | None
    data: bytes
    author: str


def listed(source: Source, prefix: str) -> dict[str, str]:
    """Return the commit of each ref of one kind. In `once.remembering`, all share one request."""
    ids = transport.list_refs(source, f"{ref_names.SIDE_REFS}*").ids
    return {ref: id for ref, id in ids.items() if ref.startswith(prefix) and ref.isprintable()}


def read(source: Source, ids: Collection[str], name: str, most: int) -> dict[str, Content]:
    """Return the file `name` in each commit, unless it is over `most` bytes."""
    with _fetched(source, ids, most) as objects:
        return {id: content(objects, id, name, most) for id in ids}


def content(objects: Objects, id: str, name: str, most: int) -> Content:
    """Return the file `name` in a commit that is at hand, unless it is over `most` bytes."""
    try:
        commit = objects.commit(id)
        node = objects.node(commit.tree, name)
        fits = node and node.kind == "file" and objects.size(node.handle) <= most
        return Content(objects.read(node.handle) if node and fits else None, commit.time)
    except (CacheDamaged, BadSkill):  # a ref can point at any object
        return Content(None)


def read_notes(source: Source, id: str, most: int) -> dict[str, str]:
    """Return the notes in a commit, by the commit that each is about, except the overlong."""
    with _fetched(source, [id], most) as objects:
        read = cache(partial(_note, objects, most))
        notes = _notes(objects, objects.commit(id).tree)
        return {about: text for about, blob in notes if (text := read(blob))}


def replace(source: Source, name: str, updates: Mapping[str, Update]) -> dict[str, str]:
    """Point each ref at a commit of the one file `name`, in one push, and return the commits.

    Raises PushRaced if a ref is no longer at its `old` commit. The others may then have moved.
    """
    once.forget()  # the next listing must show this push, or the one that it loses to
    made = {}
    with temporary_mirror(source) as mirror:
        objects = Objects(mirror.path)
        for ref, update in updates.items():
            tree = objects.graft(None, {}, {name: update.data})
            made[ref] = commits.unattended(mirror.path, tree, f"Update {name}\n", update.author)
        leases = [f"--force-with-lease={ref}:{one.old or ''}" for ref, one in updates.items()]
        mirror.push_refs([f"{commit}:{ref}" for ref, commit in made.items()], *leases)
    return made


@contextmanager
def _fetched(source: Source, ids: Collection[str], most: int) -> Iterator[Objects]:
    with temporary_mirror(source) as mirror:
        # A ref may point at anything, so leave history behind, and large files if the host allows.
        transport.call(
            source,
            *("fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--stdin"),
            *("--depth=1", f"--filter=blob:limit={most + 1}", transport.REMOTE),
            git_dir=mirror.path,
            stdin="".join(f"{id}\n" for id in set(ids)).encode(),
        )
        yield Objects(mirror.path)


def _notes(objects: Objects, tree: str, start: str = "") -> Iterator[tuple[str, str]]:
    """Yield the commit and blob of each note. They lie in folders, by their first digits."""
    for name, node in objects.children(tree):
        if node.kind == "file":
            yield start + name, node.handle
        elif node.kind == "folder" and not start:
            yield from _notes(objects, node.handle, name)


def _note(objects: Objects, most: int, blob: str) -> str:
    fits = objects.has(blob) and objects.size(blob) <= most
    return objects.read(blob).decode(errors="replace").strip() if fits else ""
