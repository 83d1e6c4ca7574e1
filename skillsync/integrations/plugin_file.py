"""A plugin in an agent's folder, for an agent whose hooks are code and not settings."""

import os
from contextlib import suppress
from pathlib import Path

from skillsync.integrations import entries, settings
from skillsync.support import files


class PluginFile:
    def __init__(self, path: Path, wanted: str | None) -> None:
        """With nothing `wanted`, it is to be removed."""
        self.path, self._wanted = path, wanted
        self.exists = os.path.lexists(path)
        is_plain = path.is_file() and not path.is_symlink()
        found = path.read_bytes().decode(errors="replace") if is_plain else None
        self.is_users_own = self.exists and not (found and entries.is_our_plugin(found))
        self.is_current = found == wanted

    def check_savable(self) -> None:
        if not (self.is_users_own or self.is_current):
            settings.check_writable(self.path)

    def save(self) -> None:
        if self.is_users_own or self.is_current:
            return
        if self._wanted:
            files.replace(self.path, self._wanted.encode())
        else:
            self.path.unlink()
            with suppress(OSError):  # the person's plugins are in it
                self.path.parent.rmdir()
