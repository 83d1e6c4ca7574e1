"""The index of a registry before and after each change that is being judged."""

from collections.abc import Callable
from functools import cache

from skillsync.git.objects import Objects
from skillsync.registry.read import history
from skillsync.registry.read.index import Index


class Timeline:
    """Follows successive changes. `open_index` gives the index as it stood before the first.

    That index is never written to. It is opened, and copied, only when a question needs it.
    """

    def __init__(self, objects: Objects, open_index: Callable[[], Index], root_name: str) -> None:
        self._objects = objects
        self._original = cache(open_index)
        self._root_name = root_name
        self._copy: Index | None = None
        self._unread: list[tuple[str | None, str]] = []
        """The root trees of each change that is not in the index. The last is being judged."""

    def advance(self, before: str | None, after: str) -> None:
        """Move on to the next change."""
        self._unread.append((before, after))

    def before(self) -> Index:
        """Return the index without the change that is being judged."""
        earlier, self._unread = self._unread[:-1], self._unread[-1:]
        for trees in earlier:
            self._copy = self._copy or self._original().copy()
            history.rehearse(self._copy, self._objects, *trees, self._root_name)
        return self._copy or self._original()

    def after(self) -> Index:
        """Return a new index that includes the change that is being judged."""
        index = self.before().copy()
        history.rehearse(index, self._objects, *self._unread[-1], self._root_name)
        return index
