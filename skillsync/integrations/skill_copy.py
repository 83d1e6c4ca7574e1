"""The built-in skill in an agent's folder.

It has no ownership marker, so a workspace takes it for an unmanaged skill and leaves it alone. A
receipt beside it says what setup wrote, and for which agents.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skillsync.integrations import builtin, settings
from skillsync.skill import paths
from skillsync.support import files, formats

_HINT = "Delete that file's folder, and run the command again. Nothing was changed."


class SkillCopy:
    def __init__(self, skills: Path) -> None:
        self.path = skills / builtin.NAME
        self._file, self._receipt = self.path / paths.SKILL_FILE, self.path / paths.SETUP_RECEIPT
        self._wanted = builtin.files()[paths.SKILL_FILE].data
        receipt = None if self.path.is_symlink() else formats.read(self._receipt, _HINT)
        self._has_receipt = receipt is not None
        self._written = receipt.strings("sha256") if receipt else ()
        users = receipt and receipt.table("used_by")
        self.users = {file: users.need(file, str) for file in users.data} if users else {}
        """Each settings file that setup wrote along with this copy, and its agent."""
        self._found = _hash(self._file.read_bytes()) if self._file.is_file() else None

    @property
    def exists(self) -> bool:
        return os.path.lexists(self._file) or self._has_receipt

    @property
    def is_current(self) -> bool:
        return self._found == _hash(self._wanted)

    @property
    def is_users_own(self) -> bool:
        if self.path.is_symlink() or self._file.is_symlink():
            return True
        if not self._has_receipt:
            return self.path.exists() and (not self.path.is_dir() or self._holds_anything())
        edited = os.path.lexists(self._file) and self._found not in self._written
        return edited or (self.path / paths.MARKER).exists()

    def check_writable(self) -> None:
        settings.check_writable(self._file)

    def write(self) -> None:
        # Both hashes first, so that the file is known for ours wherever this is cut short.
        self._write_receipt(self._found, _hash(self._wanted))
        files.replace(self._file, self._wanted)
        self._write_receipt(_hash(self._wanted))

    def save_users(self) -> None:
        if self._has_receipt:
            self._write_receipt(*self._written)

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)
        self._receipt.unlink()
        with suppress(OSError):  # the person's files are in it
            self.path.rmdir()

    def _holds_anything(self) -> bool:
        return any(not name.endswith(".skillsync-draft") for name in os.listdir(self.path))

    def _write_receipt(self, *hashes: str | None) -> None:
        known = sorted({one for one in hashes if one})
        formats.write_json(self._receipt, {"sha256": known, "used_by": self.users})


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
