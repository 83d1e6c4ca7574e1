"""Reading and inspecting skills on another core, when many are about to be installed.

That core works from the last skill backwards, so it and the install meet in the middle.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from skillsync.git.objects import Objects
from skillsync.registry.read import tree_skills
from skillsync.skill import lfs_pointers, package, paths, tree
from skillsync.skill.checks import inspection
from skillsync.skill.checks.inspection import Inspection
from skillsync.skill.metadata import summary
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill

Key = tuple[str, str]
"""A skill's tree and its name."""
Result = tuple[Package, Inspection]


def of_commit(objects: Objects, commit: str) -> Iterator[tuple[Key, Result]]:
    """Read the skills of a commit, which need not have been indexed yet."""
    pending, visits = [("", objects.commit(commit).tree)], Counter[str]()
    while pending:
        path, folder = pending.pop()
        if not tree_skills.may_enter(path, folder, visits):
            continue
        if not (path and tree_skills.skill_file(objects, folder)):
            children = objects.children(folder)
            pending += [(paths.join(path, n), c.handle) for n, c in children if c.kind == "folder"]
        elif (files := _plain_files(objects, folder)) and (file := package.skill_file(files)):
            yield _inspected(folder, summary.read(files[file].data, paths.base(path)).name, files)


def of_trees(skills: Iterable[tuple[Objects, Key]]) -> Iterator[tuple[Key, Result]]:
    for objects, (folder, name) in reversed(list(skills)):
        if files := _plain_files(objects, folder):
            yield _inspected(folder, name, files)


def _plain_files(objects: Objects, folder: str) -> Package | None:
    """Return a skill's files, unless it is broken or has some in Git LFS."""
    with suppress(BadSkill):
        files = tree.load(objects, folder)
        return None if lfs_pointers.among(files) else files
    return None


def _inspected(folder: str, name: str, files: Package) -> tuple[Key, Result]:
    found = inspection.inspect(name, files, package.listing(files), scan=True)
    return (folder, name), (files, found)
