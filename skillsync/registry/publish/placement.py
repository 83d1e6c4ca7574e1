"""Where in a registry a published skill goes."""

from collections.abc import Iterable
from contextlib import suppress

from skillsync.registry.finding.ambiguity import Ambiguous, ambiguous
from skillsync.registry.read import tree_skills
from skillsync.registry.read.lookup import in_folder
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import limits, names, paths
from skillsync.support import words
from skillsync.support.errors import BadSkill, Error, UsageError

DEFAULT_FOLDER = "skills"


class BadFolder(UsageError):
    """What was given as a folder cannot be one in a registry."""

    def __init__(self, folder: str, cause: str) -> None:
        super().__init__(f"--folder {folder!r} cannot be used: {cause}", "Try one like `platform`.")
        self.folder = folder
        self.cause = cause


class PlaceTaken(Error):
    """Something else is where a new skill would go."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "Choose another place with --folder, or another name.")


class PublishedElsewhere(Error):
    """The skill is already in another folder than the one that was given."""


class FolderNeeded(Ambiguous):
    """Several skills have the name, and only a folder can say which to replace."""


def clean_folder(written: str) -> str:
    """Return `--folder` as a path from the registry's root, which `.` names."""
    parts = [part for part in written.split("/") if part not in ("", ".")]
    try:
        if written.startswith("/") or len(parts) >= limits.DEPTH:
            raise BadSkill("it must be a short path from the registry's root")
        for part in parts:
            paths.check_folder("", [part])
    except BadSkill as error:
        raise BadFolder(written, error.message) from None
    return "/".join(parts)


def current_skill(registry: Registry, name: str, folder: str | None) -> Revision | None:
    """Return the current skill that a publish of `name` replaces."""
    held = registry.skills(name)
    if not held and (new := registry.current_name(name)) != name:
        raise Error(
            f"{name} {registry.unpublished(name)[0].farewell}",
            f"If this is a change to it, write `name: {new}` in its SKILL.md. A different skill "
            "needs another name.",
        )
    if folder and (there := registry.index.at(folder)) and there.inner and there.name == name:
        return there
    fitting = in_folder(held, folder) if folder else held
    if held and not fitting:
        raise PublishedElsewhere(
            f"a skill named {name} is already at {registry.name}:{held[0].location or '.'}",
            "Leave out --folder to publish a new revision of it, or give yours another name.",
        )
    if len(fitting) > 1:
        error = ambiguous(name, [(registry, skill) for skill in fitting])
        raise FolderNeeded(error.message, "Say which with --folder.")
    return fitting[0] if fitting else None


def new_place(registry: Registry, name: str, folder: str | None) -> str:
    """Return a new skill's path. One that was unpublished gets its old one, if that is free."""
    if folder is None:
        for gone in registry.unpublished(name)[:1]:
            with suppress(Error):
                check_free(registry, gone.path)
                return gone.path
        folder = registry.folder or DEFAULT_FOLDER
    elif not paths.within(folder, registry.folder):
        folder = paths.join(registry.folder, folder).rstrip("/")
    return paths.join(folder, name)


def check_name(registry: Registry, name: str, tree: str, places: Iterable[str]) -> None:
    """Refuse a SKILL.md without a `name` in a folder whose name would make it another skill."""
    for place in places:
        if names.normalize(paths.base(place)) == name:
            continue
        there = tree_skills.read(registry.objects, tree, place, registry.source.name)
        if there and there.name != name:
            raise Error(
                f"{name} has no `name`, so at {place or '.'} it would be called {there.name}",
                f"Add `name: {name}` to its SKILL.md and publish that.",
            )


def skill_around(registry: Registry, path: str) -> Revision | None:
    outer = (registry.index.at(above) for above in ("", *paths.parents(path)))
    return next((skill for skill in outer if skill), None)


def check_free(registry: Registry, path: str) -> None:
    """Refuse a place inside a skill, around one, or on top of anything else."""
    if outer := skill_around(registry, path):
        raise PlaceTaken(f"{path} is inside the skill {registry.describe(outer)}")
    if other := registry.index.at(path):
        raise PlaceTaken(f"{path} holds a different skill, {other.name}")
    if inner := registry.index.places_under(path):
        raise PlaceTaken(f"{path} is around other skills: {words.some(inner)}")
    if (tree := registry.root) is None:
        return
    if not path and registry.objects.children(tree):
        raise PlaceTaken(f"the root of {registry.name} holds files that are not a skill")
    for step in (*paths.parents(path), path):
        name = paths.base(step)
        spelled = registry.objects.folded_names(tree).get(paths.fold(name))
        if spelled is None:
            return
        node = registry.objects.node(tree, name)
        if node is None:
            raise PlaceTaken(f"{step} differs only by case or Unicode form from {spelled}")
        if step == path or node.kind != "folder":
            raise PlaceTaken(f"{step} already holds something that is not a skill")
        tree = node.handle
