"""A pass that gives way to a checkout or an `rm -rf` that overtakes it.

A plan made from one branch's lock and another's vendored copies would undo the checkout.
"""

from typing import Any

from skillsync.daemon import footprint, patience
from skillsync.registry import cache
from skillsync.support import locks
from skillsync.workspace import sync
from skillsync.workspace.place import Workspace
from skillsync.workspace.records import Record
from skillsync.workspace.session import Session


@cache.self_mending
def run(workspace: Workspace, options: sync.Options, read: int | None) -> sync.Pass:
    """`read` is the `mark` from when the workspace was found fit for a pass. Raises `Busy`."""
    with locks.holding_folder(workspace.root, wait=False):
        return sync.within(_Session(workspace, read), options)


def mark(record: Record) -> int | None:
    return footprint.signature({*footprint.documents(record.workspace), *map(str, record.targets)})


class _Session(Session):
    def __init__(self, workspace: Workspace, read: int | None) -> None:
        super().__init__(workspace)
        self._read = read
        self._found = self.record

    def remember(self, *args: Any, **kwargs: Any) -> None:
        self._give_way()
        super().remember(*args, **kwargs)

    def apply(self, *args: Any, **kwargs: Any) -> None:
        self._give_way()
        super().apply(*args, **kwargs)

    def _give_way(self) -> None:
        if patience.git_is_working(self.workspace.root) or mark(self._found) != self._read:
            raise locks.Busy(str(self.workspace.root))
