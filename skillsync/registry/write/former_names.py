"""The content of a skill under another of its names."""

from contextlib import suppress

from skillsync.registry.forks import record
from skillsync.registry.read import tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import limits, package, tree
from skillsync.skill.metadata import relabel, summary
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill


def renamed_tree(registry: Registry, handle: str, old: str, new: str) -> str:
    """Return a skill's tree with its new name, in its SKILL.md and in a fork's record."""
    objects = registry.objects
    found = tree_skills.skill_file(objects, handle)
    assert found is not None
    path, node = found
    data = tree.read_file(objects, handle, path, node, limits.SKILL_FILE_BYTES)
    files = {path: File(relabel.renamed(data, old, new), node.kind == "executable")}
    stored = record.stored(registry, handle)
    if stored and (fork := record.parse(stored, old)):
        files[record.FILE] = record.render(fork._replace(fork=new), stored)
    return objects.write_nodes(handle, objects.leaves(objects.write_package(files)))


def present_tree(registry: Registry, revision: Revision) -> str:
    """Return a revision's tree as it would be with the name that its skill has now."""
    assert revision.tree is not None
    if revision.naming.published_as is None:
        return revision.tree
    former = revision.naming.former[-1]
    return renamed_tree(registry, revision.tree, former, revision.name)


def present_files(files: Package, skill: Revision) -> Package:
    """Return a skill's files with the name that it has now, if they have a former one."""
    path = package.skill_file(files)
    if path is None or not skill.naming.former:
        return files
    if summary.read(files[path].data, skill.name).name == skill.name:
        return files
    renamed = relabel.renamed(files[path].data, skill.naming.former[-1], skill.name)
    return files | {path: files[path]._replace(data=renamed)}


def same_content(registry: Registry, last: Revision, revision: Revision) -> list[Revision]:
    """Return the other revisions that differ from one in nothing but the name, oldest first."""

    def content(one: Revision) -> str | None:
        if one.tree and last.naming.former:
            with suppress(BadSkill):
                return renamed_tree(registry, one.tree, last.naming.former[-1], last.name)
        return one.tree

    others = (one for one in reversed(registry.history(last)) if one.number != revision.number)
    wanted = content(revision)
    return [one for one in others if content(one) == wanted]
