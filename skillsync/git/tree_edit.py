"""Writing a changed tree, touching only the folders on the way to each change."""

from collections.abc import Iterable, Mapping

import pygit2
from pygit2.enums import FileMode


def edit(
    repo: pygit2.Repository,
    base: pygit2.Tree | None,
    edits: Mapping[str, tuple[pygit2.Oid, FileMode] | None],
) -> pygit2.Oid | None:
    builder = repo.TreeBuilder(base) if base is not None else repo.TreeBuilder()
    here = {path: entry for path, entry in edits.items() if "/" not in path}
    for name, below in _by_first_folder(edits.keys() - here.keys()).items():
        old = base[name] if base is not None and name in base else None
        new = edit(
            repo,
            old if isinstance(old, pygit2.Tree) else None,
            {path: edits[f"{name}/{path}"] for path in below},
        )
        here[name] = (new, FileMode.TREE) if new else None
    for name, entry in here.items():
        if entry:
            builder.insert(name, *entry)
        elif builder.get(name) is not None:
            builder.remove(name)
    return builder.write() if len(builder) else None


def _by_first_folder(nested: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in nested:
        first, _, rest = path.partition("/")
        groups.setdefault(first, []).append(rest)
    return groups
