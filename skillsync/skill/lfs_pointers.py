"""Git LFS pointers: small files that stand in a repository for content kept elsewhere."""

import hashlib
import re
from typing import NamedTuple

from skillsync.skill import package
from skillsync.skill.package import LFS_POINTER, Fingerprint, Package

SETTINGS = ".lfsconfig"
SIZES = range(len(LFS_POINTER) + 80, 1024)
"""How long a pointer can be."""
_REST = re.compile(rb"oid sha256:([0-9a-f]{64})\nsize ([0-9]{1,18})\n?")


class Pointer(NamedTuple):
    sha256: str
    size: int

    @classmethod
    def to(cls, data: bytes) -> "Pointer":
        return cls(hashlib.sha256(data).hexdigest(), len(data))

    def render(self) -> bytes:
        return LFS_POINTER + f"oid sha256:{self.sha256}\nsize {self.size}\n".encode()


def parse(data: bytes) -> Pointer | None:
    """Return the pointer that a file is, if it is one."""
    if len(data) not in SIZES or not data.startswith(LFS_POINTER.rstrip()):
        return None
    found = _REST.fullmatch(data.replace(b"\r\n", b"\n"), len(LFS_POINTER))
    return Pointer(found[1].decode(), int(found[2])) if found else None


def among(files: Package) -> dict[str, Pointer]:
    """Return the pointers in a package, by path."""
    return {path: found for path, file in files.items() if (found := parse(file.data))}


def real_listing(files: Package) -> dict[str, Fingerprint]:
    """Return the listing that the package will have once its pointers are real files."""
    return package.listing(files) | {
        path: Fingerprint(files[path].executable, pointer.size, pointer.sha256)
        for path, pointer in among(files).items()
    }
