"""Finding where a web host sends Git for a repository that was renamed or transferred."""

import os
import re
from contextlib import nullcontext, suppress
from pathlib import Path

from skillsync.git import transport
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.support.errors import RemoteError

_REDIRECT = re.compile(r"^warning: redirecting to (\S+)", re.MULTILINE)


def destination(source: Source) -> Source | None:
    """Ask the host, and return the repository that it redirects to, if it does."""
    if not (source.location.startswith(("http://", "https://")) and source.has_history):
        return None
    said = ""
    with suppress(RemoteError) if source.may_be_download else nullcontext():
        listing = ("ls-remote", transport.REMOTE, "HEAD")
        _, said = transport.call(source, *listing, git_dir=Path(os.devnull))
    found = _REDIRECT.search(said)
    return source_syntax.parse(found[1], Path(os.devnull)) if found else None
