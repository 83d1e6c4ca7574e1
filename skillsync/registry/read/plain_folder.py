"""A plain folder of skills, read as a registry without history."""

from pathlib import Path

from skillsync.git.objects import Objects
from skillsync.registry.read.index import Index
from skillsync.registry.revision import Revision
from skillsync.skill import folder, package
from skillsync.skill.metadata import declared, summary
from skillsync.support import events
from skillsync.support.errors import BadSkill


def index_folder(root: Path, index: Index, objects: Objects) -> None:
    """Index the skills and cache their files, so that a lock installs after the folder changes."""
    with index.writing():
        index.clear()
        for path in events.track("Reading skills", folder.discover(root)):
            place = "/".join(path.relative_to(root).parts).encode(errors="replace").decode()
            index.place(place, index.add_revision(_read(path, place, objects)))


def _read(path: Path, place: str, objects: Objects) -> Revision:
    try:
        skill = folder.read(path)
    except BadSkill as error:
        empty = objects.graft(None, {})
        return Revision(summary.read(b"", path.name).name, place, empty, problem=str(error))
    about = skill.summary
    problem = about.fatal(package.skill_file(skill.files) or "")
    tree = objects.write_package(skill.files)
    facts = (about.description, about.version, problem)
    return Revision(about.name, place, tree, *facts, traits=declared.every_trait(skill.files))
