"""Sources that are not Git repositories, and so have no history."""

from typing import TYPE_CHECKING

from skillsync.git.source import Source
from skillsync.support.errors import RemoteError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.registry.read.index import Index


def read(source: Source, index: "Index", objects: "Objects", offline: bool) -> str | None:
    """Index the skills that the source holds now, and return its root tree if it has one."""
    from skillsync.registry.read import plain_folder

    assert source.path is not None
    plain_folder.index_folder(source.path, index, objects)
    return None


def is_cached(source: Source) -> bool:
    """Return whether the source has been downloaded before."""
    return False


def finds_site(source: Source, failure: RemoteError | None) -> bool:
    """Return whether an address at which Git failed, or saw no commit, has a discovery index."""
    return False
