"""Packs of trees with no commit, as a team server sends them and its clients keep them."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from skillsync.git import process
from skillsync.support import files
from skillsync.support.errors import CacheDamaged, Error


def make(git_dir: Path, trees: Iterable[str], without: Iterable[str]) -> bytes:
    """Return a pack of all that `trees` hold and the trees in `without` do not."""
    return _pack(git_dir, [*trees, *(f"^{id}" for id in without)], "--stdout")


def is_whole(pack: bytes) -> bool:
    """Return whether these bytes are a pack that ends in its own checksum."""
    return pack.startswith(b"PACK") and hashlib.sha1(pack[:-20]).digest() == pack[-20:]


def add(git_dir: Path, pack: bytes) -> None:
    """Store a whole pack. Git works out each object's id from its content."""
    try:
        process.run("index-pack", "--stdin", git_dir=git_dir, stdin=pack)
    except process.GitFailed as error:
        for leftover in git_dir.glob("objects/pack/tmp_*"):
            files.remove(leftover)
        if "write error" not in error.stderr:
            raise CacheDamaged(str(git_dir.parent), error.stderr) from None
        raise Error(
            f"cannot write to the cache in {git_dir.parent}: {error.stderr}",
            "Check the free space there.",
        ) from None


def keep_only(git_dir: Path, trees: Collection[str]) -> None:
    """Replace a repository's packs with one of these trees. Loose objects, made here, stay."""
    folder = git_dir / "objects/pack"
    name = _pack(git_dir, trees, str(folder / "pack")).decode().strip() if trees else None
    for path in list(folder.iterdir()):
        if path.stem != f"pack-{name}":
            files.remove(path)


def _pack(git_dir: Path, revisions: Iterable[str], output: str) -> bytes:
    # A bitmap would send whole stretches of the repository's own packs.
    options = ("--revs", "--quiet", "--delta-base-offset", "--no-use-bitmap-index", output)
    with process.start("pack-objects", *options, git_dir=git_dir) as child:
        made, said = child.communicate("".join(f"{one}\n" for one in revisions).encode())
    if child.returncode:
        raise CacheDamaged(str(git_dir.parent), said.decode(errors="replace").strip())
    return made
