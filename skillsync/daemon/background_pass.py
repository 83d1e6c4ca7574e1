"""A background sync that gives up if a checkout or an `rm -rf` changes the project under it.

A plan made from one branch's lock and another's vendored copies would undo the checkout.
"""

from dataclasses import replace

from skillsync.daemon import debounce, watched_paths
from skillsync.support import locks
from skillsync.workspace.commands import sync
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.state.records import Record


def run(record: Record, options: InstallOptions, read: int | None) -> Report:
    """Sync from the cache. Raise `Busy` if the `signature` is no longer `read` before writing."""

    def give_way() -> None:
        if debounce.git_is_working(record.workspace.root) or signature(record) != read:
            raise locks.Busy(str(record.workspace.root))

    options = replace(options, in_background=True, before_writing=give_way)
    return sync.from_cache(record.workspace, options)


def signature(record: Record) -> int | None:
    files = watched_paths.manifest_and_lock(record.workspace)
    return watched_paths.signature({*files, *map(str, record.targets)})
