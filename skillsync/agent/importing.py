"""Copying the agents of a plain folder into a new registry."""

from pathlib import Path

from skillsync.agent import definition, files
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.pool import Pool
from skillsync.registry.roles import agents
from skillsync.registry.write import destination, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.skill import folder, names
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error


def read(root: Path) -> dict[str, Package]:
    """Return the agents under `root`, by id. A skill that sits in `agents/` is not one."""
    found: dict[str, Package] = {}
    homes = sorted(filter(Path.is_dir, root.glob(f"{agents.FOLDER}/*")))
    skills = set(folder.discover(root)) if homes else set()
    for home in homes:
        if skills & {root, home.parent, home} or not any(map(_is_part, home.iterdir())):
            continue
        try:
            content = Selector().load(home)
            id = names.normalize(home.name)
            if not names.is_valid(id) or id in found:
                raise BadSkill("its name does not give a valid id that no other agent has")
        except BadSkill as error:
            raise Error(f"{home}: {error.message}", error.hint or "Rename it.") from None
        inner = tuple(f"{one.relative_to(home)}/" for one in skills if one.is_relative_to(home))
        found[id] = {
            path: file
            for path, file in content.items()
            if agents.is_part(path) and not (definition.is_hidden(path) or path.startswith(inner))
        }
    return {id: content for id, content in found.items() if content}


def commit(to: str, found: dict[str, Package]) -> dict[str, Package]:
    """Add the agents that the registry lacks, and return those."""
    if not found:
        return {}
    registry, new = destination.choose(Pool(), to, []), found
    registry.refresh()

    def prepare() -> Change | None:
        nonlocal new
        objects = registry.objects
        root = registry.root
        taken = agents.folders(objects, root) if root else {}
        new = {id: content for id, content in found.items() if id not in taken}
        trees = {agents.home(id): objects.write_package(content) for id, content in new.items()}
        for id in new:
            files.check_soul(objects, objects.graft(root, trees), id)
        return Change(trees, "Add the first agents\n") if new else None

    writer.commit(registry, prepare, Mode(propose=False))
    for id in sorted(found.keys() - new.keys()):
        events.note(f"{registry.name} already has the agent {id}, which stays as it is")
    return new


def _is_part(path: Path) -> bool:
    return agents.is_entry(path.name, folder=path.is_dir())
