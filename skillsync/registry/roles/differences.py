"""What differs between two trees of a registry, as skills and as everything else."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry import registry_toml
from skillsync.registry.read import links, tree_skills
from skillsync.registry.read.links import Resolved
from skillsync.skill import paths
from skillsync.skill.tree import Node

# A Git host obeys these, so a SKILL.md placed around them must not make them an editor's.
_HOSTS = (".github", ".gitlab", ".gitea", ".forgejo", ".bitbucket")
_HOST_FILES = (
    *(paths.join(folder, "CODEOWNERS") for folder in ("", "docs", *_HOSTS)),
    *(f"{folder}/workflows" for folder in _HOSTS),
    ".gitlab-ci.yml",
    "bitbucket-pipelines.yml",
)


class SkillChange(NamedTuple):
    path: str
    before: str | None
    after: str | None
    """Its trees, with the content that its symlinks lead to."""


class LinkChange(NamedTuple):
    """What a changed skill's symlinks lead to outside its folder."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    changed_in: str | None
    """If nothing in the skill's own folder has changed: the folder that holds what has."""


class Differences(NamedTuple):
    skills: list[SkillChange]
    others: list[str]
    """Files outside skills, and those that the host obeys. Not the text of the policy."""
    links: dict[str, LinkChange]


def between(objects: Objects, before: str | None, after: str | None) -> Differences:
    found = Differences([], [], {})
    for one in _walk(objects, "", before, after, Counter()):
        if isinstance(one, SkillChange):
            found.skills.append(one)
        elif one != registry_toml.FILE:
            found.others.append(one)
    _follow_links(objects, found, before, after)
    folders = {change.path for change in found.skills}
    for path in _HOST_FILES:
        if not folders.isdisjoint(("", paths.parent(path), path)):
            old, new = _nodes(objects, path, before, after)
            if old != new and path not in found.others:
                found.others.append(path)
    old, new = _nodes(objects, registry_toml.FILE, before, after)
    if old and new and old.kind != new.kind:
        found.others.append(registry_toml.FILE)
    return found


def _follow_links(
    objects: Objects, found: Differences, before: str | None, after: str | None
) -> None:
    """Resolve the skills that link out of their folders, and add those that changed that way."""
    if before == after:
        return
    old, new = (_linked(objects, root) for root in (before, after))
    changes = {change.path: change for change in found.skills}
    for path in sorted({*old, *new}):
        direct = changes.get(path)
        sides = zip((old, new), direct[1:] if direct else (None, None), strict=True)
        was, now = (side.get(path) or (Resolved(tree) if tree else None) for side, tree in sides)
        if direct or was != now:
            changes[path] = SkillChange(path, was and was.tree, now and now.tree)
            led, leads = (side.targets if side else () for side in (was, now))
            cause = None if direct else _around_changes(objects, {*led, *leads}, before, after)
            found.links[path] = LinkChange(led, leads, cause)
    found.skills[:] = changes.values()


def _around_changes(objects: Objects, targets: set[str], *roots: str | None) -> str:
    """Return the innermost folder that holds each of the targets that differ between two trees."""
    changed = [path for path in targets if len({*_nodes(objects, path, *roots)}) > 1]
    return posixpath.commonpath(changed) if changed else ""


def _linked(objects: Objects, root: str | None) -> dict[str, Resolved]:
    if root is None:
        return {}
    skills = tree_skills.with_links(objects, root)
    return {path: links.resolve(objects, root, path, tree) for path, tree in skills}


def _nodes(objects: Objects, path: str, *trees: str | None) -> list[Node | None]:
    return [objects.node(tree, path) if tree else None for tree in trees]


def _walk(
    objects: Objects, path: str, before: str | None, after: str | None, visits: Counter[str]
) -> Iterator[SkillChange | str]:
    if before == after:
        return
    if not tree_skills.may_enter(path, f"{before} {after}", visits):
        yield path  # what cannot be looked into is treated as the most guarded kind
        return
    old, new = (
        tree if tree and tree_skills.skill_file(objects, tree) else None for tree in (before, after)
    )
    if old or new:
        yield SkillChange(path, old, new)
        # A folder that becomes or stops being a skill takes in, or lets out, all that it holds.
        before, after = None if old else before, None if new else after
    for name, entries in objects.changed(before, after).items():
        inner = paths.join(path, name)
        has_file, was, now = tree_skills.split_entries(entries)
        if has_file:
            yield inner
        yield from _walk(objects, inner, was, now, visits)
