"""The scratch project of one run: what it starts with, and what the agent leaves in it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from skillsync.skill import folder, paths
from skillsync.skill.package import Package
from skillsync.support import files, text

_TARGETS = (".claude/skills", ".agents/skills")
_MOST_FILES = 2000
_MOST_FILE_BYTES = 1 << 20
_MOST_BYTES = 8 << 20

Texts = dict[str, str | None]
"""Files by path, each with its text. None stands for one that is not text, or is too large."""


def without_evals(skill: Package) -> Package:
    """Return a skill without its `evals` folder, or that of any skill inside it."""
    homes = [paths.parent(path) for path in skill if paths.is_skill_file(paths.base(path))]
    hidden = tuple(paths.fold(paths.join(home, f"{paths.EVALS}/")) for home in homes)
    return {path: file for path, file in skill.items() if not paths.fold(path).startswith(hidden)}


@contextmanager
def scratch(skills: Mapping[str, Package], given: Package) -> Iterator[Path]:
    """Make a project of these skills and files, in a folder whose name tells nothing of them."""
    holder = Path(tempfile.mkdtemp(prefix="work-")).resolve()
    try:
        project = holder / "project"
        project.mkdir()
        folder.write(project, given)
        for name, skill in skills.items():
            for target in _TARGETS:
                folder.write(project / target / name, skill)
        yield project
    finally:
        with suppress(OSError):  # something that the agent started may still be writing there
            files.remove(holder)


def texts(given: Package) -> Texts:
    """Return a case's files as `left_in` would, if the agent did not touch them."""
    return {path: text.readable(file.data, _MOST_FILE_BYTES) for path, file in given.items()}


def left_in(project: Path) -> Texts:
    """Return the files of a project, apart from its skills, Git's own and by-products."""
    found: Texts = {}
    room = _MOST_BYTES
    for path in _walk(project):
        if len(found) == _MOST_FILES:
            break
        content = None
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    content = text.readable(
                        file.read(_MOST_FILE_BYTES + 1), min(room, _MOST_FILE_BYTES)
                    )
        room -= len(content or "")
        found[path.relative_to(project).as_posix()] = content
    return found


def _walk(project: Path) -> Iterator[Path]:
    skipped = {project / target for target in _TARGETS}
    for here, folders, names in os.walk(project):
        folders[:] = sorted(
            name
            for name in folders
            if not (name == ".git" or paths.is_by_product(name) or Path(here, name) in skipped)
        )
        yield from (Path(here, name) for name in sorted(names))
