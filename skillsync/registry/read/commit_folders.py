"""Working out which folders a commit touched, and so what its message may speak of."""

from collections import Counter
from collections.abc import Container, Iterator
from functools import cache
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.read import renames, tree_skills
from skillsync.registry.read.index import Index
from skillsync.skill import paths
from skillsync.support.errors import Error


class TouchedFolder(NamedTuple):
    folder: str
    skill: str | None = None
    """The name of the skill that is or was there. None is for plain files."""


class CommitDiff:
    """What one commit changed. Indexing compares the same trees, so the two share `changed`."""

    def __init__(self, index: Index, objects: Objects) -> None:
        self._index = index
        self._objects = objects
        self.changed = cache(objects.changed)

    def outside(
        self, skills: Container[str], before: str | None, after: str
    ) -> Iterator[TouchedFolder]:
        """Yield what differs between two root trees, apart from the folders in `skills`."""
        pending: list[tuple[str, str | None, str | None]] = [("", before, after)]
        visits = Counter[str]()
        while pending:
            folder, old, new = pending.pop()
            if folder in skills:
                continue
            if not tree_skills.may_enter(folder, f"{old} {new}", visits):
                yield TouchedFolder(folder)
                continue
            for name, entries in self.changed(old, new).items():
                path = paths.join(folder, name.encode(errors="replace").decode())
                has_file, was, now = tree_skills.split_entries(entries)
                if has_file and not self._is_generated(path, after):
                    is_policy = path == registry_toml.FILE
                    yield from self._policy(old, new) if is_policy else [TouchedFolder(folder)]
                if was or now:
                    pending.append((path, was, now))

    def _is_generated(self, path: str, root: str) -> bool:
        """Return whether a file only follows from the skills, so that no message is about it."""
        is_marketplace = path == marketplace_file.PATH
        return is_marketplace and marketplace_file.looks_generated(self._objects, root)

    def _policy(self, before: str | None, after: str | None) -> list[TouchedFolder]:
        """Return what a policy change touches: for a yank its skill, and otherwise the root."""
        try:
            old, new = (registry_toml.in_tree(self._objects, tree, "") for tree in (before, after))
        except Error:
            return [TouchedFolder("")]
        names = {yank.name for yank in {*old.yanks.values()} ^ {*new.yanks.values()}}
        keys = {*old.table.data, *new.table.data} - {"yanked", "format"}
        if not names or any(old.table.data.get(key) != new.table.data.get(key) for key in keys):
            return [TouchedFolder("")]
        found = []
        for name in sorted(names):
            ends = renames.ends(self._index, name)
            found += [TouchedFolder(end.location, name) for end in ends] or [TouchedFolder("")]
        return found
