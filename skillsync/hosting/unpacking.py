"""Making a package of what a browser uploads: a SKILL.md, a zip, or the files of a folder."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillsync.git.downloads import unpack
from skillsync.skill import paths
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill, UsageError

UNPACKED_BYTES = 64 << 20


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
    entries, has_modes = unpack.read_zip(data, _is_junk, UNPACKED_BYTES)
    if link := next((entry for entry in entries if entry.is_link), None):
        raise BadSkill(f"{link.path} is a symlink", "Replace it with the real content.")
    files = ((entry.path, File(entry.data, entry.executable)) for entry in entries)
    return Upload(_as_package(files), has_modes)


def _is_junk(path: str) -> bool:
    """Return whether a tool left this path behind."""
    return unpack.is_litter(path) or any(map(paths.is_by_product, path.split("/")))


def _as_package(sent: Iterable[tuple[str, File]]) -> Package:
    """Check the paths, and drop junk and the folders that wrap the whole skill."""
    files: Package = {}
    for path, file in sent:
        unpack.check_path(path)
        if path in files:
            raise BadSkill(f"the path {path[:200]} appears twice", "Remove one of them.")
        if not _is_junk(path):
            files[path] = file
    mains = [path for path in files if paths.is_skill_file(paths.base(path))]
    root = paths.parent(min(mains, key=lambda path: path.count("/"), default=""))
    if stray := next((path for path in files if not paths.within(path, root)), None):
        raise BadSkill(f"{stray[:200]} is outside the skill {root}", "Upload one skill at a time.")
    return {path.removeprefix(f"{root}/"): file for path, file in files.items()}
