"""The one rule for whether a list of allowed sources admits a source.

The system-wide config holds a machine to such a list, and `registry.toml` has one for CI.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source, redact
from skillsync.support.errors import Error, UsageError
from skillsync.support.formats import Table

KEY = "allowed_sources"
_FORMS = "Write a repository's URL or absolute path, or end one with /* for all that is below it"
_BARE_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?/")
_STAND_IN = "any-repository"
_UNENCRYPTED = ("http://", "git://")


class NotAllowed(Error):
    """A source is not on a list of allowed sources."""


class _Entry(NamedTuple):
    repository: str
    """As `Source.repository` spells it. For a pattern, what that must start with."""
    is_pattern: bool
    is_unencrypted: bool

    def fits(self, source: Source) -> bool:
        if source.location.startswith(_UNENCRYPTED) and not self.is_unencrypted:
            return False
        if self.is_pattern:
            return source.repository.startswith(self.repository)
        return source.repository == self.repository


class AllowedSources(NamedTuple):
    where: str
    """The file that holds the list, for messages."""
    entries: tuple[_Entry, ...]

    def admits(self, source: Source) -> bool:
        return _is_plain(source) and any(entry.fits(source) for entry in self.entries)

    def refusal(self, source: Source) -> NotAllowed | None:
        """Return the error that refuses a source, or None if it is allowed."""
        if self.admits(source):
            return None
        return NotAllowed(
            f"{source.label} is not among the sources that {self.where} allows",
            f"Use a source that is listed there under `{KEY}`, or ask whoever looks after that "
            "file to add this one.",
        )


def read(table: Table, where: str) -> AllowedSources | None:
    """Return a file's list, or None if it has none. An empty list allows nothing."""
    if KEY not in table.data:
        return None
    entries = []
    for written in table.strings(KEY):
        if (entry := _entry(written.strip())) is None:
            raise table.wrong(KEY, f"cannot hold {redact(written)!r}. {_FORMS}")
        entries.append(entry)
    return AllowedSources(where, tuple(entries))


def _entry(written: str) -> _Entry | None:
    """Parse an entry of a list. Return None unless it means the same wherever it is read."""
    is_pattern = written.endswith(("/*", ":*"))
    address = written.removesuffix("*") + _STAND_IN if is_pattern else written
    if _BARE_HOST.match(address):
        address = f"https://{address}"
    try:
        source = source_syntax.parse(address, Path(os.devnull))
    except UsageError:
        return None
    is_relative = source.path and not address.startswith(("/", "file:///"))
    if "*" in address or is_relative or source != source.whole or not _is_plain(source):
        return None
    if is_pattern and not source.repository.endswith(f"/{_STAND_IN}"):
        return None
    repository = source.repository.removesuffix(_STAND_IN) if is_pattern else source.repository
    return _Entry(repository, is_pattern, source.location.startswith(_UNENCRYPTED))


def _is_plain(source: Source) -> bool:
    """Return whether Git and the host will read an address as the repository that it seems to be.

    Hosts resolve `..` however it is escaped, and Git decodes an SSH URL before it finds the host.
    """
    if source.path:  # its repository is its real path
        return True
    user = urlsplit(source.location).username if "://" in source.location else None
    if not re.fullmatch(r"[\w.~+@-]*", user or "") or "\\" in source.user_info:
        return False
    path = unquote(source.repository.partition("?")[0])
    return not re.search(r"/\.\.|/\.(/|$)|//|\\|%[0-9a-fA-F]{2}", path)
