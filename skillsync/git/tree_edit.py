"""Writing a changed tree, touching only the folders on the way to each change."""

from collections import defaultdict

import pygit2
from pygit2.enums import FileMode

Edits = dict[str, tuple[pygit2.Oid, FileMode] | None]
"""The new entry at each path, or None to remove what is there."""


def edit(repo: pygit2.Repository, base: pygit2.Tree | None, edits: Edits) -> pygit2.Oid | None:
    builder = repo.TreeBuilder(base) if base is not None else repo.TreeBuilder()
    here: Edits = {}
    below: dict[str, Edits] = defaultdict(dict)
    for path, entry in edits.items():
        name, slash, rest = path.partition("/")
        if slash:
            below[name][rest] = entry
        else:
            here[name] = entry
    for name, inner in below.items():
        old = base[name] if base is not None and name in base else None
        new = edit(repo, old if isinstance(old, pygit2.Tree) else None, inner)
        here[name] = (new, FileMode.TREE) if new else None
    for name, entry in here.items():
        if entry:
            builder.insert(name, *entry)
        elif builder.get(name) is not None:
            builder.remove(name)
    return builder.write() if len(builder) else None
