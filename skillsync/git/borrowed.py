"""Reading the objects of a repository that is not ours, whatever its refs and owner."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillsync.git.mirror import temporary_mirror
from skillsync.git.objects import Objects
from skillsync.git.source import Source
from skillsync.support.errors import CacheDamaged, Error


@contextmanager
def objects(*stores: Path) -> Iterator[Objects]:
    """Open these `objects` folders for reading. Writes go to a scratch repository."""
    with temporary_mirror(Source("")) as mirror:
        path = mirror.path
        (path / "objects/info").mkdir()
        listed = b"".join(os.fsencode(store.resolve()) + b"\n" for store in stores)
        (path / "objects/info/alternates").write_bytes(listed)
        try:
            yield Objects(path)
        except CacheDamaged as error:
            raise Error(
                f"an object that is needed cannot be read ({error.__cause__ or 'it is damaged'})",
                "Use a whole clone, neither shallow nor partial, of a SHA-1 repository.",
            ) from None
