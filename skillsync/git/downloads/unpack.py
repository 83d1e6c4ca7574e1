"""Reading a zip or a gzipped tar in memory. Its listing is checked before any file is inflated."""

import gzip
import io
import re
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from skillsync.skill import limits, paths
from skillsync.support.errors import BadSkill

_UNIX = 3
_ENCRYPTED, _UTF8 = 0x1, 0x800
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ENTRY_SIGNATURE = b"PK\x01\x02"
_GZIP_SIGNATURE = b"\x1f\x8b"
_MOST_ENTRIES = 3 * limits.FILES
_TAR_HEADER_BYTES = 2048
"""What an entry may add to a tar on average, with its long name and its padding."""
_LONGEST_TAR_HEADER = 1 << 20
_LITTER = (".git", "__MACOSX", ".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini")
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error),
    *(EOFError, ValueError, OverflowError, NotImplementedError, RecursionError),
)
_AGAIN = "Pack the skill's folder again."
_REPLACE = "Replace it with the real content."
SMALLER = "Leave large or generated files out, or use Git."


class Entry(NamedTuple):
    """A file, or a symlink whose `data` is its target."""

    path: str
    data: bytes
    executable: bool = False
    is_link: bool = False


class Unpacked(NamedTuple):
    entries: list[Entry]
    has_modes: bool
    """Whether the archive says which files are executable, which one from Windows does not."""


class _Listed(NamedTuple):
    path: str
    mode: int
    size: int
    read: Callable[[], bytes]


def is_archive(start: bytes) -> bool:
    """Return whether a file that starts with these bytes is a zip or is gzipped."""
    return start.startswith((*_ZIP_SIGNATURES, _GZIP_SIGNATURE))


def is_litter(path: str) -> bool:
    """Return whether Git or a file manager left this path. macOS keeps attributes in `._NAME`."""
    return any(part in _LITTER or part.startswith("._") for part in path.split("/"))


def check_path(path: str) -> None:
    """Refuse a path that is absolute, or that climbs."""
    if {"", ".", ".."} & set(path.split("/")) or re.match(r"[A-Za-z]:/", path):
        raise BadSkill(f"the path {path[:200]!r} would escape its folder", _AGAIN)


def read(data: bytes, is_junk: Callable[[str], bool]) -> Unpacked:
    """Return what an archive of either kind holds, apart from its junk, or raise BadSkill."""
    if data.startswith(_GZIP_SIGNATURE):
        return _read_tar(data, is_junk)
    if is_archive(data):
        return read_zip(data, is_junk, limits.BYTES)
    if is_web_page(data):
        raise BadSkill(
            "it is a web page, not an archive",
            "It may be a sign-in or an error page. Use the address that downloads the file itself.",
        )
    raise BadSkill("it is not a zip or a .tar.gz archive", "Check the file, or download it again.")


def is_web_page(data: bytes) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)", data))


def read_zip(data: bytes, is_junk: Callable[[str], bool], most: int) -> Unpacked:
    """Return what a zip holds, if that comes to at most `most` bytes, or raise BadSkill."""
    # zipfile lists every entry before any can be counted, whatever number the archive declares.
    if data.count(_ENTRY_SIGNATURE) > _MOST_ENTRIES:
        raise BadSkill(f"the zip is over the limit of {limits.FILES:,} files", "Leave some out.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            listed = (_zip_entry(archive, info) for info in archive.infolist())
            entries = _extract(listed, is_junk, most)
            # Some libraries claim Unix and give no modes. `git archive` gives only the unusual
            # ones, and signs with its commit.
            stated = any(map(_unix_mode, archive.infolist()))
            return _unpacked(
                entries, stated or bool(re.fullmatch(b"[0-9a-f]{40}", archive.comment))
            )
    except _DAMAGE:
        raise _damaged("zip") from None


def _zip_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> _Listed:
    if info.flag_bits & _ENCRYPTED:
        raise BadSkill("the zip has a password", "Pack the skill's folder again, without one.")
    # zipfile inflates the other methods in one piece, however large that turns out.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadSkill("the zip uses a compression other than deflate", _AGAIN)

    def inflate() -> bytes:
        with archive.open(info) as stream:
            # Without a size, all of it would be inflated before the declared size was applied.
            data = stream.read(info.file_size + 1)
        if len(data) != info.file_size:
            raise EOFError
        return data

    name, mode = _zip_name(info), _unix_mode(info)
    kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
    return _Listed(name, kind | stat.S_IMODE(mode), info.file_size, inflate)


def _unix_mode(info: zipfile.ZipInfo) -> int:
    return info.external_attr >> 16 if info.create_system == _UNIX else 0


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Return an entry's path. macOS writes undeclared UTF-8, and older PowerShell backslashes."""
    name = info.filename if info.create_system == _UNIX else info.filename.replace("\\", "/")
    if not info.flag_bits & _UTF8:
        with suppress(UnicodeError):
            # Finder decomposes accents, and the skill's text does not.
            name = unicodedata.normalize("NFC", name.encode("cp437").decode())
    return name


class _BoundedGzip(gzip.GzipFile):
    """Refuses to inflate more than a tar within the limits could need."""

    longest_read = _LONGEST_TAR_HEADER
    """tarfile reads an extended header whole, whatever size it declares."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= self.longest_read:
            raise ValueError
        self._check(super().seek(0, io.SEEK_CUR) + size)
        return super().read(size)

    def seek(self, offset: int, whence: Any = io.SEEK_SET) -> int:
        self._check(offset)
        return super().seek(offset, whence)

    def _check(self, position: int) -> None:
        if position > limits.BYTES + _MOST_ENTRIES * _TAR_HEADER_BYTES:
            raise _too_large(limits.BYTES)


def _read_tar(data: bytes, is_junk: Callable[[str], bool]) -> Unpacked:
    try:
        with (
            _BoundedGzip(fileobj=io.BytesIO(data)) as stream,
            tarfile.open(fileobj=stream, mode="r:", encoding="utf-8") as archive,
        ):
            entries = _extract(_tar_entries(archive, stream), is_junk, limits.BYTES)
    except _DAMAGE:
        raise _damaged(".tar.gz") from None
    return _unpacked(entries, True)


def _tar_entries(archive: tarfile.TarFile, stream: _BoundedGzip) -> Iterable[_Listed]:
    """Yield each entry before the stream moves past it, and then check the archive's end."""

    def inflate(member: tarfile.TarInfo) -> bytes:
        stream.seek(member.offset_data)
        stream.longest_read = member.size
        return stream.read(member.size)

    for member in archive:
        if member.size < 0:
            raise ValueError
        if member.islnk():
            raise BadSkill(f"{member.name[:200]!r} is a hard link", _REPLACE)
        if member.issym():
            target = partial(member.linkname.encode, errors="surrogateescape")
            yield _Listed(member.name, stat.S_IFLNK, len(member.linkname), target)
            continue
        is_plain = member.isreg() and not member.issparse()
        kind = stat.S_IFDIR if member.isdir() else stat.S_IFREG if is_plain else 0
        yield _Listed(
            member.name, kind | member.mode & 0o777, member.size, partial(inflate, member)
        )
    # tarfile takes a damaged header for the end, and gzip's checksum comes after that.
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    while stream.read(_LONGEST_TAR_HEADER):
        pass


def _extract(listed: Iterable[_Listed], is_junk: Callable[[str], bool], most: int) -> list[Entry]:
    """Check a whole listing against the limits, and only then read its files."""
    budget, total = limits.Budget(), 0
    kept: dict[str, _Listed] = {}
    for entry in listed:
        path = entry.path.removeprefix("./")
        budget.visit(path[: limits.PATH_BYTES])
        if stat.S_ISDIR(entry.mode):
            continue
        check_path(path)
        if is_junk(path):
            continue
        if not (stat.S_ISREG(entry.mode) or stat.S_ISLNK(entry.mode)):
            raise BadSkill(f"{path[:200]!r} is not a regular file", _REPLACE)
        if path in kept:
            raise BadSkill(f"the path {path[:200]} appears twice", "Remove one of them.")
        if (total := total + entry.size) > most:
            raise _too_large(most)
        budget.add_file(entry.size)
        paths.check_folder(paths.parent(path), [paths.base(path)])
        kept[path] = entry
    for folder in {folder for path in kept for folder in paths.parents(path)}:
        budget.visit(folder)
        paths.check_folder(paths.parent(folder), [paths.base(folder)])
        if folder in kept:
            raise BadSkill(f"{folder} is both a folder and a file or symlink", _AGAIN)
    return [
        Entry(path, entry.read(), bool(entry.mode & 0o100), stat.S_ISLNK(entry.mode))
        for path, entry in kept.items()
    ]


def _unpacked(entries: list[Entry], states_modes: bool) -> Unpacked:
    # From a Windows drive, every file is executable.
    files = [entry for entry in entries if not entry.is_link]
    return Unpacked(entries, states_modes and not all(file.executable for file in files))


def _too_large(most: int) -> BadSkill:
    return BadSkill(f"the archive unpacks to over the limit of {most >> 20} MiB", SMALLER)


def _damaged(kind: str) -> BadSkill:
    return BadSkill(
        f"the {kind} is damaged or cut short, or is not a {kind}", "Download or pack it again."
    )
