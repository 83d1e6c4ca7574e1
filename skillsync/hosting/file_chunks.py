"""A skill's files as JSON, in chunks that a model's context can take."""

import base64
from collections.abc import Iterable
from typing import NotRequired

from typing_extensions import TypedDict

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import marker, package, paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import File, Package
from skillsync.support import words
from skillsync.support.errors import BadSkill, NotFound, UsageError

MAX_BYTES = 60_000
"""About 15,000 tokens of prose, which agents accept as one tool result."""
_OVERHEAD_PER_FILE = 60


class Content(TypedDict):
    """A file, or a chunk of one. It has either `content` or `content_base64`."""

    path: str
    content: NotRequired[str]
    content_base64: NotRequired[str]
    executable: NotRequired[bool]
    next_offset: NotRequired[int]


class Listed(TypedDict):
    path: str
    size: int
    executable: bool


def fits(files: Package, max_bytes: int) -> bool:
    total = 0
    for path, file in files.items():
        total += _OVERHEAD_PER_FILE + len(path) + len(file.data)
        if total <= max_bytes and not _is_text(file.data):
            total += len(file.data) // 3
    return total <= max_bytes


def needs_chunks(registry: Registry, skill: Revision) -> bool:
    """Return whether a skill and its marker are too large for one answer of the usual size."""
    try:
        files = registry.files(skill)
    except BadSkill:
        return False
    return not fits(files | marker_of(registry, skill, files), MAX_BYTES)


def chunk(files: Package, path: str, offset: int, max_bytes: int) -> Content:
    """Return a file's content from byte `offset`. Text is cut only between characters."""
    if path not in files:
        raise NotFound(
            f"the skill has no file {path}",
            words.did_you_mean(path, files) + words.inventory("It has", files, "file"),
        )
    data, is_text = files[path].data, _is_text(files[path].data)
    if offset > len(data) or (is_text and _is_inside_character(data, offset)):
        raise UsageError(f"{offset} is not an offset in {path}", "Use the last `next_offset`.")
    end = offset + (max_bytes if is_text else max_bytes // 4 * 3)
    while is_text and _is_inside_character(data, end):
        end -= 1
    found = Content(path=path, executable=files[path].executable)
    if is_text:
        found["content"] = data[offset:end].decode()
    else:
        found["content_base64"] = base64.b64encode(data[offset:end]).decode()
    if end < len(data):
        found["next_offset"] = end
    return found


def listing(files: Package) -> list[Listed]:
    return [Listed(path=p, size=len(f.data), executable=f.executable) for p, f in files.items()]


def marker_of(registry: Registry, skill: Revision, files: Package) -> Package:
    """Return the marker that `install` would write beside the files."""
    fingerprints = package.listing(files)
    pin = skill.pin(str(registry.source), package.digest(fingerprints))
    return {paths.MARKER: File(marker.render(Marker(pin, fingerprints)))}


def unpack(sent: Iterable[Content]) -> Package:
    files: Package = {}
    for one in sent:
        path = one["path"].removeprefix("./")
        if path in files or ("content" in one) == ("content_base64" in one):
            raise UsageError(f"give {path} once", "Give it either `content` or `content_base64`.")
        if "next_offset" in one:
            raise UsageError(f"{path} is only the first part of that file", "Send all of it.")
        try:
            data = (
                one["content"].encode()
                if "content" in one
                else base64.b64decode("".join(one["content_base64"].split()), validate=True)
            )
        except ValueError:
            raise UsageError(f"the content of {path} is not valid", "Check its encoding.") from None
        files[path] = File(data, one.get("executable", False))
    return files


def _is_inside_character(data: bytes, offset: int) -> bool:
    return offset < len(data) and data[offset] & 0xC0 == 0x80


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data
