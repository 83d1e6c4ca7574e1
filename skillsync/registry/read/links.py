"""Symlinks from a skill to elsewhere in its repository.

Such a skill is identified by its resolved tree, in which each link is the content that it leads to.
That tree is in no commit, so it is written to the cache. Any other skill keeps its own tree.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.skill import paths
from skillsync.skill.tree import Node, RepositoryWalk
from skillsync.support import events, words
from skillsync.support.errors import BadSkill


class Resolved(NamedTuple):
    tree: str
    targets: tuple[str, ...] = ()
    """The paths outside the skill that its links lead to or through."""
    problem: str | None = None
    """Why a link cannot be followed. `tree` is then the folder as it was committed."""


def resolve(objects: Objects, root: str, path: str, folder: str) -> Resolved:
    """Resolve the links of the skill `folder`, which is at `path` in the tree `root`."""
    if not path or not objects.contents(folder).links:
        return Resolved(folder)
    walk = RepositoryWalk(objects, root, path)
    try:
        walk.add_package()
    except BadSkill as error:
        return Resolved(folder, tuple(sorted(walk.targets)), str(error) if walk.has_left else None)
    if not walk.has_left:
        return Resolved(folder)
    return Resolved(objects.write_nodes(None, walk.files), tuple(sorted(walk.targets)))


def holds(objects: Objects, root: str, path: str, tree: str | None) -> bool:
    """Return whether the skill at `path` in the tree `root` is identified by `tree`."""
    node = objects.node(root, path)
    if node is None or node.kind != "folder":
        return False
    return node.handle == tree or resolve(objects, root, path, node.handle).tree == tree


def follow(objects: Objects, root: str, path: str) -> tuple[str, Node] | None:
    """Return the real path of a file or folder and what is there, or None if it leads nowhere."""
    with suppress(BadSkill):
        return RepositoryWalk(objects, root, "").find(path)
    return None


def real_folder(objects: Objects, root: str, folder: str) -> str:
    """Return the folder that this one stands for, as a link to it or as a mirror of its skill."""
    real, node = follow(objects, root, folder) or (folder, None)
    if node and node.kind == "folder" and is_mirror(objects, node.handle):
        original = follow(objects, root, paths.join(real, paths.SKILL_FILE))
        return paths.parent(original[0]) if original else real
    return real


def stood_for(objects: Objects, root: str, folder: str) -> set[str]:
    """Return the places elsewhere that the links and mirrors in a folder of skills stand for."""
    node = objects.node(root, folder)
    if node is None or node.kind != "folder" or not objects.contents(node.handle).links:
        return set()
    try:
        leaves = objects.leaves(node.handle)
    except BadSkill:  # too large to be a folder of links
        return set()
    homes = {paths.parent(path) for path in leaves if paths.base(path) == paths.SKILL_FILE}
    places = [
        path
        for path, leaf in leaves.items()
        if leaf.kind == "link" and homes.isdisjoint(("", *paths.parents(path)))
    ]
    real = {
        real_folder(objects, root, paths.join(folder, path)) for path in {*places, *homes} - {""}
    }
    return {one for one in real if not (paths.within(one, folder) or paths.within(folder, one))}


def is_mirror(objects: Objects, folder: str) -> bool:
    """Return whether a folder holds nothing but links, with another skill's SKILL.md among them."""
    if not objects.may_hold_link(folder, paths.SKILL_FILE):
        return False
    with suppress(BadSkill):
        leaves = objects.leaves(folder)
        if paths.SKILL_FILE in leaves and all(node.kind == "link" for node in leaves.values()):
            target = objects.link_target(leaves[paths.SKILL_FILE].handle, paths.SKILL_FILE)
            return "/" in target and paths.is_skill_file(paths.base(target))
    return False


def keeping(
    objects: Objects, root: str | None, trees: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Return skills' next trees with their present links put back, where those give the same files.

    An installed copy has real files, and publishing it must not end their sharing by accident.
    """
    return {
        path: _with_links(objects, root, path, tree) if root and tree else tree
        for path, tree in trees.items()
    }


def _with_links(objects: Objects, root: str, path: str, new: str) -> str:
    old = objects.node(root, path)
    if old is None or old.kind != "folder":
        return new
    resolved = resolve(objects, root, path, old.handle).tree
    if resolved == old.handle:
        return new
    held = {name: node for name, node in objects.leaves(old.handle).items() if node.kind == "link"}
    kept = {n: one for n, one in held.items() if objects.node(new, n) == objects.node(resolved, n)}
    linked = objects.write_nodes(new, kept) if kept else new
    # A link may lead through the skill's own files, which this change can alter.
    if not holds(objects, objects.graft(root, {path: linked}), path, new):
        linked, kept = new, {}
    if ended := sorted(name for name in held.keys() - kept.keys() if objects.node(new, name)):
        events.warn(
            f"{path} gets its own copy of {words.some(ended)} in place of a symlink. To change a "
            "shared file for every skill, commit to it with Git"
        )
    return linked
