"""Which folders each first-parent commit changed, streamed from one git process."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from skillsync.git import process
from skillsync.skill import paths
from skillsync.support.errors import CacheDamaged


class Changes(NamedTuple):
    commit: str
    folders: dict[str, str | None]
    """Each changed folder's new tree, or None if it is gone. Parents come before children."""
    skill_files: set[str]
    """Folders in which a SKILL.md, in any case, was added, changed or removed."""


def count(git_dir: Path, tip: str, since: str | None) -> int:
    span = f"{since}..{tip}" if since else tip
    counted = process.run(
        "rev-list", "--first-parent", "--count", span, "--", git_dir=git_dir, accept=(0, 128)
    )
    return int(counted or 0)


def stream(git_dir: Path, tip: str, since: str | None) -> Generator[Changes, None, None]:
    """The commits after `since`, oldest first."""
    # Every option that a user's settings could change is spelled out.
    child = process.start(
        *("log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--root"),
        *("--raw", "-t", "-z", "--no-renames", "--no-abbrev", "--no-show-signature", "--no-notes"),
        *("--no-color", "--no-ext-diff", "--no-relative", "--no-mailmap", "--encoding=UTF-8"),
        *("-O/dev/null", "--format=%H", f"{since}..{tip}" if since else tip, "--"),
        git_dir=git_dir,
    )
    with child:
        assert child.stdout and child.stderr
        try:
            yield from _parse(_fields(child.stdout))
        except BaseException:
            child.kill()
            raise
        if child.wait():
            raise CacheDamaged(str(git_dir.parent), child.stderr.read().decode(errors="replace"))


def _parse(fields: Iterator[str]) -> Iterator[Changes]:
    current = None
    for field in fields:
        field = field.lstrip("\n")
        if not field.startswith(":"):
            if current:
                yield current
            current = Changes(field, {}, set())
            continue
        assert current is not None
        old_mode, new_mode, _, new_id, _ = field[1:].split(" ")
        path = next(fields)
        if new_mode == "040000":
            current.folders[path] = new_id
        elif old_mode == "040000":
            current.folders[path] = None
        elif paths.is_skill_file(paths.base(path)):
            current.skill_files.add(paths.parent(path))
    if current:
        yield current


def _fields(pipe: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := pipe.read(1 << 16):
        *whole, rest = (rest + chunk).split(b"\0")
        for field in whole:
            yield field.decode(errors="surrogateescape")
