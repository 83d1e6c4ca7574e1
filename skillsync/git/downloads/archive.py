"""Fetching a source that is one archive, by path or by URL."""

import hashlib
from pathlib import Path

from skillsync.git.downloads import unpack, web
from skillsync.git.downloads.store import Contents, Store
from skillsync.git.source import Source
from skillsync.skill import limits
from skillsync.support.errors import BadSkill, RemoteError


def fetch(source: Source, kept: Store, before: Contents | None) -> Contents:
    """Return what the archive holds now. One that was seen before is not unpacked again."""
    try:
        if source.path:
            return _unpack(_read_file(source.path), kept)
        # An ETag is of one address, and the signed query is no part of the cache's key.
        etag = before.etag if before and not source.signature else ""
        answer = web.Client(source).get(source.download_url, limits.BYTES, etag)
        if answer.data is None:
            assert before is not None
            return before
        return _unpack(answer.data, kept)._replace(etag=answer.etag)
    except BadSkill as error:
        # Like a host that is down, so that what was installed from it stays.
        raise RemoteError(f"{source.label} cannot be used: {error.message}", error.hint) from None


def check(source: Source) -> None:
    """Raise RemoteError unless an address answers with an archive."""
    start = web.Client(source).peek(source.download_url)
    if not unpack.is_archive(start):
        what = "a web page" if unpack.is_web_page(start) else "something else"
        raise RemoteError(f"it answers with {what}, not an archive", "Check the address.")


def _read_file(path: Path) -> bytes:
    if not path.is_file():
        raise RemoteError(f"the archive {path} does not exist on this machine", "Check the path.")
    if path.stat().st_size > limits.BYTES:
        raise BadSkill(f"it is over the limit of {limits.BYTES >> 20} MiB", unpack.SMALLER)
    return path.read_bytes()


def _unpack(data: bytes, kept: Store) -> Contents:
    key = f"archive:{hashlib.sha256(data).hexdigest()}"
    return kept.recall(key) or kept.keep(key, kept.write_archive(data))
