"""A registry at one commit, with the roles of that commit. Reading it waits for nothing."""

import copy

from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import Counts, Mend, ReaderView
from skillsync.registry.read.large_files import LargeFiles
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import Role


class Snapshot:
    def __init__(self, live: Registry, mend: Mend, counts: Counts) -> None:
        """Raises when the roles cannot be read, since nothing may be shown without them."""
        self.registry = frozen = copy.copy(live)
        frozen.index, frozen.objects = FrozenIndex(live.index), live.objects
        frozen.tip, frozen.offline, frozen.branch_only = frozen.index.tip()[1], True, True
        frozen.large_files = LargeFiles(live.source)  # even if `live` was read from the cache
        self.roles = roles.read(frozen.policy().table)
        self._mend, self._counts = mend, counts
        self._views: dict[tuple[str, ...], ReaderView] = {}
        self._folders: dict[str, tuple[str, ...]] = {}

    def view(self, person: str | None) -> ReaderView:
        """None is the server's own user, who can clone the registry anyway."""
        folders = self._readable(person) if person and not self.roles.is_open else ("",)
        if folders not in self._views:
            prefixes = tuple(f"{folder}/" for folder in folders)
            visible = None if "" in folders else lambda path: f"{path}/".startswith(prefixes)
            self._views[folders] = ReaderView(self.registry, visible, self._mend, self._counts)
        return self._views[folders]

    def _readable(self, person: str) -> tuple[str, ...]:
        if person not in self._folders:
            granted = sorted({grant.folder for grant in self.roles.grants})
            self._folders[person] = tuple(
                folder for folder in granted if self.roles.role(person, folder) >= Role.READER
            )
        return self._folders[person]
