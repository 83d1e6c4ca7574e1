"""Indexing a partial mirror, and fetching the files that the folders in use need.

The index covers the whole repository, since a skill keeps its numbers when it moves. So every
SKILL.md comes with the folders' own history, in one request. Then the usual code makes the index.
If that meets blobs that are missing, such as links elsewhere, it counts as a rehearsal, and they
come in one more request. So do the past revisions of skills that were moved into a folder.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from skillsync.git.objects import BLOB_KINDS
from skillsync.git.partial.objects import PartialObjects
from skillsync.git.source import Source
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.marketplace.manifests import Manifests
from skillsync.registry.read import history
from skillsync.registry.read.index import Index
from skillsync.registry.read.lookup import Lookup
from skillsync.registry.roles import agents
from skillsync.skill import lfs_pointers, paths
from skillsync.skill.metadata.traits import CONTRACT_FILE
from skillsync.support.errors import BadSkill, Error

# The files above a folder that bear on its skills.
_SETTINGS = (
    *(registry_toml.FILE, marketplace_file.PATH, marketplace_file.PLUGIN_MANIFEST),
    *(lfs_pointers.SETTINGS, ".gitattributes", ".gitmodules"),
)
_LEGAL = re.compile(r"(mit-|un)?licen[cs]e|copying|notice", re.IGNORECASE)


class Stocker:
    def __init__(
        self, source: Source, index: Index, objects: PartialObjects, folders: Collection[str]
    ) -> None:
        self._source = source
        self._index = index
        self._objects = objects
        self._folders = folders

    def catch_up(self, tip: str, stocked: str | None) -> None:
        """Index up to `tip`, and fetch what the folders need. The index changes only if all came.

        `stocked` is the index's tip if the folders already have what they need there.
        """
        objects, root = self._objects, self._objects.commit(tip).tree
        before = objects.commit(stocked).tree if stocked else None
        held = self._skill_trees(self._views(before)) if before else set()
        roots = objects.trees_since([stocked] if stocked else [], tip)
        objects.need({*self._history(before, roots, self._files_above(root)), *self._agents(root)})

        def find_views() -> list[Lookup]:
            with objects.noting():
                return self._views(root)

        def read_files(views: list[Lookup]) -> None:
            with objects.noting():
                trees = self._skill_trees(views) - held
                objects.need(objects.new_blobs((None, tree) for tree in trees))
                for view in views:
                    self._read_manifests(root, view.folder)

        def read_all() -> None:
            with self._index.writing():
                with objects.noting():
                    history.catch_up(self._index, objects, tip, self._source.name)
                views = objects.until_supplied(find_views)
                objects.until_supplied(lambda: read_files(views))

        objects.until_supplied(read_all)

    def _history(self, before: str | None, roots: list[str], files: Iterable[str]) -> set[str]:
        """Return the blobs that the folders, `files` and the index need in a series of roots."""
        steps = list(zip([before, *roots], roots, strict=False))
        objects, blobs, changes = self._objects, set(), []
        places = {*self._folders, *files}
        for parent, root in steps:
            changed = objects.changed(parent, root)
            for place in (one for one in places if one.partition("/")[0] in changed):
                old = objects.node(parent, place) if parent else None
                new = objects.node(root, place)
                if new and new.kind in BLOB_KINDS:
                    blobs.add(new.handle)
                elif new and new.kind == "folder" and place in self._folders:
                    was = old.handle if old and old.kind == "folder" else None
                    changes.append((was, new.handle))
        return blobs | objects.new_blobs(changes, steps, _describes_a_skill)

    def _files_above(self, root: str) -> Iterator[str]:
        for above in {one for folder in self._folders for one in ("", *paths.parents(folder))}:
            node = self._objects.node(root, above)
            names = self._objects.children(node.handle) if node and node.kind == "folder" else []
            legal = (name for name, _ in names if _LEGAL.match(name) and name.isprintable())
            yield from (paths.join(above, name) for name in (*_SETTINGS, *legal))

    def _agents(self, root: str) -> Iterator[str]:
        for tree in agents.folders(self._objects, root).values():
            with suppress(BadSkill):
                for path, node in self._objects.leaves(tree).items():
                    if node.kind in BLOB_KINDS and agents.is_part(path):
                        yield node.handle

    def _views(self, root: str) -> list[Lookup]:
        views = [Lookup() for _ in self._folders]
        for view, folder in zip(views, self._folders, strict=True):
            view.index = self._index
            view.look_at(folder, self._objects, root)
        return views

    def _skill_trees(self, views: list[Lookup]) -> set[str]:
        """Return every revision's tree, of each name that is or was in view."""
        rows = self._index.whereabouts()
        places = {place for _, place, _ in rows}
        in_view = {place for place in places if any(view.is_in_view(place) for view in views)}
        names = {name for name, place, _ in rows if place in in_view}
        return {tree for name, _, tree in rows if tree and name in names}

    def _read_manifests(self, root: str, folder: str) -> None:
        manifests = Manifests(self._source, self._objects, root, folder)
        with suppress(Error):  # whoever uses a broken one is told
            for plugin in manifests.plugins.values():
                with suppress(Error):
                    manifests.folders(plugin)


def _describes_a_skill(name: str) -> bool:
    return paths.is_skill_file(name) or name == CONTRACT_FILE
