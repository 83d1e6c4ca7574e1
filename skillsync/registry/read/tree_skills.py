"""Finding skills in a Git tree, and reading what they say of themselves."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skillsync.git.objects import Objects
from skillsync.git.tree_diff import TreeEntry
from skillsync.registry.read import links
from skillsync.registry.revision import Revision
from skillsync.skill import limits, names, paths, tree
from skillsync.skill.metadata import summary
from skillsync.skill.metadata.traits import CONTRACT_BYTES, CONTRACT_FILE
from skillsync.skill.tree import Node
from skillsync.support.errors import BadSkill

_MOST_TWINS = 64


def skill_file(objects: Objects, folder: str) -> tuple[str, Node] | None:
    """Return the file that makes the tree `folder` a skill."""
    if not objects.may_hold(folder, paths.SKILL_FILE.lower()):
        return None
    exact = objects.node(folder, paths.SKILL_FILE)
    if exact and exact.kind != "folder":
        is_mirror = exact.kind == "link" and links.is_mirror(objects, folder)
        return None if is_mirror else (paths.SKILL_FILE, exact)
    for name, node in objects.children(folder):
        readable = node.kind in ("file", "executable") and paths.is_skill_file(name)
        if readable and (
            objects.size(node.handle) > limits.SKILL_FILE_BYTES
            or summary.opens_front_matter(objects.read(node.handle))
        ):
            return name, node
    return None


def read(objects: Objects, folder: str, path: str, root_name: str) -> Revision | None:
    """Return the skill that the tree `folder` is, if it is one. A broken one has a `problem`."""
    found = skill_file(objects, folder)
    if found is None:
        return None
    fallback = paths.base(path) or root_name
    if not is_storable(path):
        path = path.encode(errors="replace").decode()
        problem = "its folder's name is not UTF-8. Rename it."
        return Revision(names.normalize(fallback) or "unnamed", path, folder, problem=problem)
    try:
        if not {".", "..", ".git"}.isdisjoint(path.lower().split("/")):
            raise BadSkill("its path would escape the registry, or enters .git", "Move it.")
        data = tree.read_file(objects, folder, *found, limits.SKILL_FILE_BYTES)
    except BadSkill as error:
        return Revision(summary.read(b"", fallback).name, path, folder, problem=str(error))
    about = summary.read(data, fallback)
    facts = (about.description, about.version, about.fatal(found[0]))
    traits = about.traits.with_steps(_contract(objects, folder))
    return Revision(about.name, path, folder, *facts, traits=traits)


def read_at(objects: Objects, root: str, folder: str, path: str, root_name: str) -> Revision | None:
    """As `read`, with the links followed that lead elsewhere in the tree `root`."""
    is_linked = is_storable(path) and objects.contents(folder).links if path else False
    if not (is_linked and skill_file(objects, folder)):
        return read(objects, folder, path, root_name)
    resolved = links.resolve(objects, root, path, folder)
    skill = read(objects, resolved.tree, path, root_name)
    problem = resolved.problem or (skill and skill.problem)
    return skill and skill._replace(targets=resolved.targets, problem=problem)


def _contract(objects: Objects, folder: str) -> bytes | None:
    if objects.may_hold(folder, CONTRACT_FILE) and (node := objects.node(folder, CONTRACT_FILE)):
        with suppress(BadSkill):
            return tree.read_file(objects, folder, CONTRACT_FILE, node, CONTRACT_BYTES)
    return None


def discover(objects: Objects, root: str, start: str, root_name: str) -> Iterator[Revision]:
    """Yield the skills at or under the path `start` of the tree `root`, inner ones too."""
    node = objects.node(root, start)
    pending = [(start, node.handle, False)] if node and node.kind == "folder" else []
    visits = Counter[str]()
    while pending:
        path, folder, inner = pending.pop()
        if not may_enter(path, folder, visits):
            continue
        if skill := read_at(objects, root, folder, path, root_name):
            yield skill._replace(inner=inner)
        if objects.contents(folder).inner_skill_file:
            pending += [
                (paths.join(path, name), child.handle, inner or bool(skill and path))
                for name, child in reversed(objects.children(folder))
                if child.kind == "folder"
            ]


def with_links(objects: Objects, root: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the tree of each outermost skill that holds a symlink."""
    pending, visits = [("", root)], Counter[str]()
    while pending:
        path, folder = pending.pop()
        if not objects.contents(folder).links:
            continue
        if not (may_enter(path, folder, visits) and is_storable(path)):
            continue
        if skill_file(objects, folder):
            yield path, folder
        else:
            children = objects.children(folder)
            pending += [(paths.join(path, n), c.handle) for n, c in children if c.kind == "folder"]


def may_enter(path: str, tree: str, visits: Counter[str]) -> bool:
    """Count a visit, and return whether to go on. A tree can repeat itself without end."""
    visits[tree] += 1
    return visits[tree] <= _MOST_TWINS and path.count("/") < limits.DEPTH


def split_entries(entries: Sequence[TreeEntry | None]) -> tuple[bool, str | None, str | None]:
    """Return whether either side of a changed name is a file, and each side that is a folder."""
    absent = (True, None)
    (was_folder, old), (is_folder, new) = entries[0] or absent, entries[1] or absent
    return not (was_folder and is_folder), old if was_folder else None, new if is_folder else None


def is_storable(path: str) -> bool:
    return path.isascii() or not any("\ud800" <= character <= "\udfff" for character in path)
