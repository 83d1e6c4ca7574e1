"""A registry at one commit, with the roles of that commit. Reading it waits for nothing."""

from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import CountsVersion, FrozenRegistry, ReaderView, Rebuild
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import Role
from skillsync.support.errors import Error


class UnreadableSettings(Error):
    """The roles at the registry's newest commit cannot be read."""


class Snapshot:
    def __init__(self, live: Registry, rebuild: Rebuild, counts: CountsVersion) -> None:
        """Copy `live`. Raises when the roles cannot be read, since they say what may be shown."""
        self.registry = FrozenRegistry(live, FrozenIndex(live.index))
        try:
            self.roles = roles.read(self.registry.policy().table)
        except Error as error:
            raise UnreadableSettings(error.message, error.hint) from None
        self._rebuild, self._counts = rebuild, counts
        self._views: dict[tuple[str, ...], ReaderView] = {}
        self._folders: dict[str, tuple[str, ...]] = {}

    def view(self, person: str | None) -> ReaderView:
        """Return what a person may see. None, the server's own user, can clone it all anyway."""
        folders = self._readable(person) if person and not self.roles.is_open else ("",)
        if folders not in self._views:
            prefixes = tuple(f"{folder}/" for folder in folders)
            visible = None if "" in folders else lambda path: f"{path}/".startswith(prefixes)
            self._views[folders] = ReaderView(self.registry, visible, self._rebuild, self._counts)
        return self._views[folders]

    def _readable(self, person: str) -> tuple[str, ...]:
        if person not in self._folders:
            granted = sorted({grant.folder for grant in self.roles.grants})
            readable = (one for one in granted if self.roles.role(person, one) >= Role.READER)
            self._folders[person] = tuple(readable)
        return self._folders[person]
