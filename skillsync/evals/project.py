"""The scratch project of one run: what it starts with, and what the agent leaves in it."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from skillsync.skill import folder, paths
from skillsync.skill.package import Package
from skillsync.support import files, text

_TARGETS = (".claude/skills", ".agents/skills")
_ANSWERS = re.compile(r"evals?\.json$")
_MOST_FILES = 2000
_MOST_FILE_BYTES = 1 << 20
_MOST_BYTES = 8 << 20

Texts = dict[str, str | None]
"""Files by path, each with its text, and folders, which end in `/` and have the text "".

None stands for a file that is not text or is too large, or for a folder that was not looked into.
The project itself is `./`.
"""


def without_evals(skill: Package) -> Package:
    """Return a skill without its `evals` folder, or that of any skill inside it."""
    homes = [paths.parent(path) for path in skill if paths.is_skill_file(paths.base(path))]
    hidden = tuple(paths.fold(paths.join(home, f"{paths.EVALS}/")) for home in homes)
    evals = {path for path in skill if paths.fold(path).startswith(hidden)}
    # A link to the folder has become a copy of it.
    answers = {(paths.base(path), skill[path].data) for path in evals if _ANSWERS.search(path)}
    return {
        path: file
        for path, file in skill.items()
        if path not in evals and (paths.base(path), file.data) not in answers
    }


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
        with suppress(OSError, RecursionError):  # the agent may have left anything there
            files.remove(holder)


def texts(given: Package) -> Texts:
    """Return a case's files as `left_in` would, if the agent did not touch them."""
    return {path: text.readable(file.data, _MOST_FILE_BYTES) for path, file in given.items()}


def left_in(project: Path) -> Texts:
    """List a project from the top down, without the inside of its skills, `.git` or by-products."""
    found: Texts = {}
    room = _MOST_BYTES
    folders = [project]
    for here in folders:
        place = here.relative_to(project).as_posix()
        entries = None if _is_skipped(place) else _entries(here)
        if entries is None or len(found) + len(folders) + len(entries) > _MOST_FILES:
            found[f"{place}/"] = None
            continue
        found[f"{place}/"] = ""
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry.path))
            else:
                content = _text(entry, min(room, _MOST_FILE_BYTES))
                found[Path(entry.path).relative_to(project).as_posix()] = content
                room -= len(content or "")
    return found


def only_files(found: Texts) -> Texts:
    return {path: content for path, content in found.items() if not path.endswith("/")}


def is_listed(path: str, found: Texts) -> bool:
    """Return whether a listing would show this path if it were there."""
    above = (spelt for one in (".", *paths.parents(path)) for spelt in (f"{one}/", one))
    return all(found.get(one, "") is not None for one in above)


def _is_skipped(place: str) -> bool:
    return place in _TARGETS or paths.is_bookkeeping(paths.base(place))


def _entries(folder: Path) -> list[os.DirEntry[str]] | None:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return None


def _text(entry: os.DirEntry[str], most: int) -> str | None:
    with suppress(OSError):
        if entry.is_file(follow_symlinks=False):
            with open(entry.path, "rb") as file:
                return text.readable(file.read(most + 1), most)
    return None
