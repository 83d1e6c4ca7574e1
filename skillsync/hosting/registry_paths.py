"""Where a server keeps what it stores for one registry."""

from contextlib import suppress
from pathlib import Path

from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.support import folders


def claim(folder: Path, source: Source, suffix: str = "") -> Path:
    """Return the registry's own path in `folder`.

    After a `registry move`, what was stored under the old address is moved to that path first.
    """
    mine = config.load()
    repository = mine.current(source).repository
    path = folder / f"{folders.key(repository)}{suffix}"
    for old, new in mine.moved.items():
        with suppress(OSError):
            if new.repository == repository and not path.exists():
                (folder / f"{folders.key(old)}{suffix}").rename(path)
    return path
