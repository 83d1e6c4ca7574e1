"""Keeping a registry's generated `marketplace.json` current in each commit to its branch.

Proposals leave the file alone, so that no two of them conflict in it.
"""

from skillsync.git import commits
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles.judge import Judge
from skillsync.support import events


def made_current(registry: Registry, judge: Judge, root: str) -> str:
    """Return a new root tree with its marketplace regenerated, if it has opted in."""
    objects = registry.objects
    settings = registry_toml.in_tree(objects, root, registry.name)
    if file.KEY not in settings.table.data:
        return root
    marketplace = judge.marketplaces.of(root)
    if marketplace is None:  # no reason to hold up a publish, let alone a yank
        cause = file.mistake_in(settings) or file.obstacle(objects, root)
        events.warn(f"{file.PATH} is not kept current, because {cause}. Tell an owner of the root.")
        return root
    warn_if_hand_written(registry, root)
    return objects.graft(root, {}, {file.PATH: marketplace.render()})


def warn_if_hand_written(registry: Registry, root: str | None) -> None:
    if file.is_hand_written(registry.objects, root):
        events.warn(
            f"this replaces a hand-written {file.PATH}, because {registry_toml.FILE} asks for a "
            "generated one. The old one stays in the history."
        )


def merge(registry: Registry, tip: str, proposed: str, base: str | None) -> str:
    """Return the tree that merging a proposal gives, with no conflict in a generated file.

    `base` is the tree that it started from. If it changes the file, the branch's version gives way.
    """
    objects = registry.objects
    ours, theirs = objects.commit(tip).tree, objects.commit(proposed).tree
    if file.differs(objects, base, theirs) and file.looks_generated(objects, ours):
        content = file.read(objects, theirs)
        files = {} if content is None else {file.PATH: content}
        yielding = objects.graft(ours, {file.PATH: None}, files)
        tip = commits.create(registry.mirror.path, yielding, [tip], "Make way for a proposal\n")
    return objects.merge(tip, proposed)
