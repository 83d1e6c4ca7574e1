"""Which paths a package may hold, and which are not worth holding."""

import re
import sys
import unicodedata
from collections.abc import Iterable

from skillsync.skill import limits
from skillsync.support.errors import BadSkill, Error

SKILL_FILE = "SKILL.md"
EVALS = "evals"
MARKER = ".skillsync.json"
STAGING = ".skillsync-staging"
STAMP = ".skillsync-download.json"
SETUP_RECEIPT = ".skillsync-setup.json"
FINDER_ICON = "Icon\r"

_BY_PRODUCTS = {
    *(".DS_Store", FINDER_ICON, "Thumbs.db", "__MACOSX"),  # of file managers
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".venv", "__pycache__", "node_modules"),
}
_ENV_TEMPLATES = (".example", ".sample", ".template", ".dist")
# HFS+ ignores these code points when it compares names.
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\\\\\ud800-\udfff]")
_RENAME = "Rename or remove it."


def is_by_product(name: str) -> bool:
    return name in _BY_PRODUCTS or name.endswith(".pyc")


def is_environment_file(name: str) -> bool:
    """Whether this is a `.env` file, which usually holds secrets, and not a template of one."""
    return (name == ".env" or name.startswith(".env.")) and not name.endswith(_ENV_TEMPLATES)


def is_bookkeeping(name: str) -> bool:
    """Whether this is a file of Git's, of ours or of a tool's, which nobody would miss."""
    return name in (".git", MARKER, STAMP) or name.startswith(STAGING) or is_by_product(name)


def is_junk(name: str) -> bool:
    """Whether a file or folder of this name is never added to a registry."""
    return is_environment_file(name) or is_bookkeeping(name)


def is_skill_file(name: str) -> bool:
    return name.lower() == "skill.md"


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def base(path: str) -> str:
    return path.rpartition("/")[2]


def parents(path: str) -> list[str]:
    """Return the folders above `path`, outermost first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def folders_of(files: Iterable[str]) -> list[str]:
    """Return every folder that holds one of these files, each after those above it."""
    found = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return sorted(found)


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def composed(path: str) -> str:
    """Return a path in the Unicode form that most systems write. macOS may decompose it."""
    return unicodedata.normalize("NFC", path)


def respelt(own: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Return the paths of `own` that `known` has in another Unicode form, each with that form.

    A new file in a known folder takes that folder's form.
    """
    accented = (path for path in known if not path.isascii())
    forms = {composed(one): one for path in accented for one in (*parents(path), path)}
    found = {}
    for path in own if forms else ():
        spelt = ""
        for name in path.split("/"):
            spelt = forms.get(composed(join(spelt, name)), join(spelt, name))
        if spelt != path:
            found[path] = spelt
    return found


def fold(name: str) -> str:
    """Return the name as a file system that ignores case and Unicode form sees it."""
    if name.isascii():
        return name.lower()
    decomposed = unicodedata.normalize("NFD", _IGNORABLE.sub("", name))
    return unicodedata.normalize("NFD", decomposed.casefold())


def check_encoding(names: Iterable[str]) -> None:
    """Refuse names that this process would spell on disk in anything but UTF-8.

    The command line restarts in UTF-8 mode, which a program that imports skillsync must do itself.
    """
    encoding = sys.getfilesystemencoding()
    if encoding != "utf-8" and (name := next((n for n in names if not n.isascii()), None)):
        raise Error(
            f"the name {name} needs UTF-8, and this Python spells file names in {encoding}",
            "Start it with PYTHONUTF8=1, or under a UTF-8 locale.",
        )


def check_all(files: Iterable[str]) -> None:
    """Refuse a set of file paths that could not be written out as one package."""
    held: dict[str, dict[tuple[str, bool], None]] = {}
    for path in files:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            held.setdefault("/".join(parts[:depth]), {})[part, depth == len(parts) - 1] = None
    for place, entries in held.items():
        check_folder(place, (name for name, _ in entries))


def check_folder(folder: str, names: Iterable[str]) -> None:
    """Refuse names that could escape, pose as ours or Git's, or collide on some machine."""
    seen: dict[str, str] = {}
    for name in names:
        path, folded = join(folder, name), fold(name)
        if name in ("", ".", "..") or "/" in name:
            raise BadSkill(f"the path {path!r} would escape its folder", _RENAME)
        if _UNSAFE.search(name):
            raise BadSkill(
                f"the path {path!r} holds a backslash, a control character or invalid UTF-8",
                _RENAME,
            )
        # Windows drops trailing dots and spaces, and reads `:` as a stream of the same file.
        if folded.partition(":")[0].rstrip(". ") in (".git", "git~1"):
            raise BadSkill(f"the path {path} has a .git component", _RENAME)
        if folded == MARKER:
            raise BadSkill(f"{path} is a marker, which only an install may write", "Remove it.")
        if len(name.encode()) > 255 or len(path.encode()) > limits.PATH_BYTES:
            raise BadSkill(
                f"the path {path[:60]}... is over the limit of 255 bytes a name "
                f"or {limits.PATH_BYTES} in all",
                _RENAME,
            )
        if seen.get(folded) == name:
            raise BadSkill(f"the path {path} appears twice", "Remove one of them.")
        if folded in seen:
            raise BadSkill(
                f"{join(folder, seen[folded])} and {path} collide by case or Unicode form",
                "Rename one of them.",
            )
        seen[folded] = name
