"""A plain folder of skills, read as a registry without history."""

from pathlib import Path

from skillsync.git import work_tree
from skillsync.git.objects import Objects
from skillsync.registry.read.index import Index
from skillsync.registry.revision import Revision
from skillsync.skill import folder, package, paths
from skillsync.skill.boundary import Boundary
from skillsync.skill.metadata import declared, summary
from skillsync.support import events
from skillsync.support.errors import BadSkill


def index_folder(root: Path, index: Index, objects: Objects) -> None:
    """Index the skills and cache their files, so that a lock installs after the folder changes."""
    selection = folder.Selection(boundary=_boundary(root.resolve()))
    found, inner = folder.discover(root), False
    with index.writing():
        index.clear()
        while found:
            below = []
            for path in events.track("Reading skills", found):
                place = "/".join(path.relative_to(root).parts).encode(errors="replace").decode()
                skill = _read(path, place, selection, objects)._replace(inner=inner)
                index.place(skill, index.add_revision(skill))
                if skill.problem or objects.contents(skill.tree or "").inner_skill_file:
                    below += folder.discover(path, below=True)
            found, inner = below, found != [root]


def _boundary(root: Path) -> Boundary:
    """Let links reach all of the folder, and what Git tracks in any checkout around it."""
    checkout = work_tree.find(root)
    if checkout is None:
        return Boundary(root)
    own, tracked = checkout.relative(root), checkout.boundary.is_tracked
    return checkout.boundary._replace(is_tracked=lambda at: paths.within(at, own) or tracked(at))


def _read(path: Path, place: str, selection: folder.Selection, objects: Objects) -> Revision:
    try:
        skill = folder.read(path, selection)
    except BadSkill as error:
        empty = objects.graft(None, {})
        return Revision(summary.read(b"", path.name).name, place, empty, problem=str(error))
    about = skill.summary
    problem = about.fatal(package.skill_file(skill.files) or "")
    tree = objects.write_package(skill.files)
    facts = (about.description, about.version, problem)
    return Revision(about.name, place, tree, *facts, traits=declared.every_trait(skill.files))
