"""One of an agent's settings files: changed in memory, and saved once all are known good."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skillsync.integrations import jsonc, toml
from skillsync.integrations.jsonc import Keys
from skillsync.support import files
from skillsync.support.errors import Error

_MAX_BYTES = 256 << 20
_HINT = "Mend that file and run the command again. Nothing was changed."

Document = jsonc.Document | toml.Document


class SettingsFile:
    def __init__(self, path: Path, parse: Callable[[str], Document]) -> None:
        self.path = path
        self._real = Path(os.path.realpath(path))
        self._bytes_read = self._content()
        with self._unless_damaged():
            text = self._bytes_read.decode()
            self._bom = "\ufeff" if text.startswith("\ufeff") else ""
            self._document = self._original = parse(text.removeprefix("\ufeff"))

    def get(self, keys: Keys) -> Any:
        """Return the value at `keys`, or None if it is not there."""
        value: Any = self._document.data
        for depth, key in enumerate(keys):
            kind, called = (dict, "a table of keys") if isinstance(key, str) else (list, "a list")
            fits = isinstance(value, kind)
            if not fits:
                raise self._damaged(f"{_describe(keys[:depth])} is not {called}")
            if key not in (value if isinstance(key, str) else range(len(value))):
                return None
            if (value := value[key]) is None:
                raise self._damaged(f"{_describe(keys[: depth + 1])} is null")
        return value

    def add(self, keys: Keys, value: object) -> None:
        while len(keys) > 1 and self.get(keys[:-1]) is None:
            value = {keys[-1]: value} if isinstance(keys[-1], str) else [value]
            keys = keys[:-1]
        with self._unless_damaged():
            self._document = self._document.adding(keys, value)

    def remove(self, keys: Keys, *, tidy: bool) -> bool:
        """Remove a value, or return False if a comment would go too. `tidy` drops empty tables."""
        with self._unless_damaged():
            smaller = self._document.removing(keys)
        if smaller.comments != self._document.comments:
            return False
        self._document = smaller
        for above in (keys[:depth] for depth in range(len(keys) - 1, 0, -1)) if tidy else ():
            if self.get(above) in ({}, []):
                self.remove(above, tidy=False)
        return True

    def check_savable(self) -> None:
        if self._document is not self._original:
            check_writable(self._real)
            if self._content() != self._bytes_read:
                raise Error(f"{self.path} changed just now", "Run the command again.")

    def save(self) -> None:
        if self._document is self._original:
            return
        self._real.parent.mkdir(parents=True, exist_ok=True)
        # These files hold credentials, so neither a draft nor a new one may be read by others.
        umask = os.umask(0o077)
        try:
            files.replace(self._real, (self._bom + self._document.text).encode())
        finally:
            os.umask(umask)

    def _content(self) -> bytes:
        if not os.path.lexists(self._real):
            return b""
        if not self._real.is_file():
            raise self._damaged("it is not a regular file")
        if self._real.stat().st_size > _MAX_BYTES:
            raise self._damaged(f"it is over the limit of {_MAX_BYTES >> 20} MiB")
        return self._real.read_bytes()

    @contextmanager
    def _unless_damaged(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise self._damaged(error) from None

    def _damaged(self, cause: object) -> Error:
        return Error(f"{self.path} is damaged: {cause}", _HINT)


def check_writable(file: Path) -> None:
    """Raise unless `file` can be written. All are checked before the first is written."""
    folder = next(above for above in file.parents if os.path.lexists(above))
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder", "Move it aside. Nothing was changed.")
    for path in (file, folder):
        if path.exists() and not os.access(path, os.W_OK):
            raise Error(f"{path} is read-only", "Make it writable. Nothing was changed.")


def _describe(keys: Keys) -> str:
    return f"`{'.'.join(map(str, keys))}`" if keys else "its content"
