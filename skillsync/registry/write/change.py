"""A change to a registry: what it is, how it is to be sent, and what became of it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from skillsync.git.commits import Authorship
from skillsync.git.forge import Review


class PastChange(NamedTuple):
    """A change that was first made elsewhere, and gets a commit of its own."""

    trees: Mapping[str, str]
    message: str
    author: Authorship | None
    """None is the user, now. The roles always judge the user, as the guard does the pusher."""
    large_files: Mapping[str, bytes] = MappingProxyType({})


class Change(NamedTuple):
    trees: Mapping[str, str | None]
    """Whole folders to replace, or with None to remove."""
    message: str
    files: Mapping[str, bytes] = MappingProxyType({})
    merges: str | None = None
    """A second parent."""
    large_files: Mapping[str, bytes] = MappingProxyType({})
    """The content of the Git LFS pointers that `trees` hold, by path from the root."""
    history: Sequence[PastChange] = ()
    """The changes that lead up to `trees`, oldest first. All go in one push."""
    is_explained: bool = False
    """Whether its author wrote the message, which then replaces that of the same proposal."""


class Mode(NamedTuple):
    dry_run: bool = False
    propose: bool | None = None
    """None leaves it to `review` in the registry's policy."""


class Written(NamedTuple):
    commit: str | None = None
    """Set when the branch itself has changed."""
    review: Review | None = None
    is_cached: bool = True
    """Whether the registry's index has taken the commit in."""
