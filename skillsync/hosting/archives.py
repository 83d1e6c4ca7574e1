"""A skill's files as a zip."""

import io
import json
import stat
import zipfile

from skillsync.registry.revision import Revision
from skillsync.skill import package, paths
from skillsync.skill.package import File, Package
from skillsync.support.formats import FORMAT

_UNIX = 3


def exact(files: Package) -> bytes:
    """The same bytes on every machine. Compression would differ between builds of zlib."""
    return _zipped(files, "", zipfile.ZIP_STORED)


def in_folder(files: Package, skill: Revision) -> bytes:
    """For a person to unpack. It has a stamp, not a marker, so that no sync takes it for ours."""
    return _zipped(files | {paths.STAMP: stamp(skill)}, skill.name, zipfile.ZIP_DEFLATED)


def stamp(skill: Revision) -> File:
    about = {"format": FORMAT, "name": skill.name, "revision": skill.number, "tree": skill.tree}
    return File(f"{json.dumps(about, indent=2)}\n".encode())


def _zipped(files: Package, folder: str, method: int) -> bytes:
    main, buffer = package.skill_file(files), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in sorted(files.items()):
            entry = zipfile.ZipInfo(paths.join(folder, paths.SKILL_FILE if path == main else path))
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.data, method, compresslevel=1)
    return buffer.getvalue()
