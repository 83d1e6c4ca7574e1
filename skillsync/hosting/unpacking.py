"""Making a package of what a browser uploads: a SKILL.md, a zip, or the files of a folder."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skillsync.skill import limits, paths
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill, UsageError

UNPACKED_BYTES = 64 << 20
_UNIX = 3
_ENCRYPTED, _UTF8 = 0x1, 0x800
_ENTRY_SIGNATURE = b"PK\x01\x02"
_HINT = "Zip the skill's folder again, or upload the folder itself."


class Upload(NamedTuple):
    files: Package
    has_modes: bool
    """Only a zip made on Unix says which files are executable."""
    is_lone: bool = False
    """Whether one file was sent by itself, and so says nothing of the skill's other files."""

    @property
    def has_origin(self) -> bool:
        """Whether the files say which revision they were downloaded or installed at."""
        return paths.STAMP in self.files or paths.MARKER in self.files

    def with_modes(self, earlier: Package) -> Package:
        """Return the files. If they came without modes, take each from `earlier` or its `#!`."""
        if self.has_modes:
            return self.files
        return {
            path: File(data, earlier[path].executable if path in earlier else data[:2] == b"#!")
            for path, (data, _) in self.files.items()
        }


def read(sent: Sequence[tuple[str, bytes]]) -> Upload:
    """Return the skill in `sent`, which has each file's name as the browser gave it."""
    if not sent:
        raise UsageError("no file was chosen", "Choose a SKILL.md, a zip or a folder.")
    name, data = sent[0]
    if len(sent) > 1 or "/" in name:
        return Upload(_as_package((path, File(content)) for path, content in sent), False)
    if name.lower().endswith(".zip") or data.startswith(b"PK\x03\x04"):
        return _unzip(data)
    if not name.lower().endswith(".md"):
        raise UsageError(f"{name} is neither Markdown nor a zip", "Choose a SKILL.md or a zip.")
    return Upload({paths.SKILL_FILE: File(data)}, has_modes=False, is_lone=True)


def _unzip(data: bytes) -> Upload:
    # zipfile lists every entry before any can be counted, whatever number the archive declares.
    if data.count(_ENTRY_SIGNATURE) > 3 * limits.FILES:
        raise BadSkill(f"the zip is over the limit of {limits.FILES:,} files", "Leave some out.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [e for e in archive.infolist() if not e.filename.endswith("/")]
            entries = [entry for entry in entries if not _is_junk(_name(entry))]
            _check(entries)
            files = _as_package((_name(entry), _extract(archive, entry)) for entry in entries)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise BadSkill("the zip is damaged, or is not a zip", _HINT) from None
    # Some libraries claim Unix and give no modes. From a Windows drive, every file is executable.
    stated = all(entry.create_system == _UNIX and entry.external_attr >> 16 for entry in entries)
    return Upload(files, stated and not all(file.executable for file in files.values()))


def _check(entries: list[zipfile.ZipInfo]) -> None:
    if sum(entry.file_size for entry in entries) > UNPACKED_BYTES:
        raise BadSkill(
            f"the zip unpacks to over the limit of {UNPACKED_BYTES >> 20} MiB",
            "Leave large files out, or use `skillsync publish`.",
        )
    budget = limits.Budget()
    for entry in entries:
        budget.add_file(entry.file_size)
        if entry.flag_bits & _ENCRYPTED:
            raise BadSkill("the zip has a password", _HINT)
        # zipfile inflates the other methods in one piece, however large that turns out.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadSkill("the zip uses a compression other than deflate", _HINT)
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise BadSkill(f"{entry.filename} is a symlink", "Replace it with the real content.")


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> File:
    with archive.open(entry) as stream:
        # Without a size, all of it would be inflated before the declared size was applied.
        return File(stream.read(entry.file_size + 1), bool(entry.external_attr >> 16 & 0o100))


def _name(entry: zipfile.ZipInfo) -> str:
    """Return an entry's path. macOS writes undeclared UTF-8, and older PowerShell backslashes."""
    name = entry.filename if entry.create_system == _UNIX else entry.filename.replace("\\", "/")
    if not entry.flag_bits & _UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.removeprefix("./")


def _is_junk(path: str) -> bool:
    """Return whether a tool left this path behind. macOS keeps attributes in `._NAME`."""
    return path.endswith("/") or any(
        part in (".git", "desktop.ini") or part.startswith("._") or paths.is_by_product(part)
        for part in path.split("/")
    )


def _as_package(sent: Iterable[tuple[str, File]]) -> Package:
    """Check the paths, and drop junk and the folders that wrap the whole skill."""
    files: Package = {}
    for path, file in sent:
        if {"", ".", ".."} & set(path.split("/")):
            raise BadSkill(f"the path {path[:200]!r} would escape its folder", _HINT)
        if path in files:
            raise BadSkill(f"the path {path[:200]} appears twice", "Remove one of them.")
        if not _is_junk(path):
            files[path] = file
    mains = [path for path in files if paths.is_skill_file(paths.base(path))]
    root = paths.parent(min(mains, key=lambda path: path.count("/"), default=""))
    if stray := next((path for path in files if not paths.within(path, root)), None):
        raise BadSkill(f"{stray[:200]} is outside the skill {root}", "Upload one skill at a time.")
    return {path.removeprefix(f"{root}/"): file for path, file in files.items()}
