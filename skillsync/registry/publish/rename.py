"""Renaming a skill, or moving it to another folder.

Only the skill's own folder changes, so only its own role is needed. Its SKILL.md records the
former name, and everything that still says that name is led to the new one when it is read.
"""

from typing import NamedTuple

from skillsync.git.forge import Review
from skillsync.registry import cache, identity
from skillsync.registry.publish import placement, replay, retract
from skillsync.registry.read import links, lookup, renames
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.solver import installable
from skillsync.registry.write import former_names, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.skill import paths, reference
from skillsync.skill.metadata import traits
from skillsync.skill.reference import Reference
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound, UsageError


class RenameResult(NamedTuple):
    registry: Registry
    before: Revision
    after: Revision
    """The same as `before` if there was nothing to do."""
    review: Review | None = None


@cache.self_mending
def rename(old: Reference, destination: str, message: str | None, mode: Mode) -> RenameResult:
    """Give a skill the name or the folder that `destination` says: `[FOLDER/][NAME]`."""
    if old.which:
        raise UsageError("rename takes a whole skill, not one revision", "Leave out @WHICH.")
    folder, name = _parse(destination)
    pool = Pool(preferences=None)
    registry, skill = pool.find(old, retract.writable(pool, old))
    author, result = identity.person_for(registry.source), RenameResult(registry, skill, skill)

    def prepare() -> Change | None:
        nonlocal result
        skill = pool.find(old, registry.source).revision
        new = skill._replace(name=name or skill.name)
        _check_renamable(registry, skill, old, new.name)
        new = new._replace(locations=(_new_place(registry, skill, new.name, folder),))
        if new == skill:
            result = RenameResult(registry, skill, skill)
            return None
        trees = _trees(registry, skill, new)
        if new.name == skill.name:
            default = f"Move {skill.name} to {paths.parent(new.location) or 'the root'}"
        else:
            default = f"Rename {skill.name} to {new.name}"
            number = registry.next_number(skill)
            new = new._replace(number=number, commit=None, time=None, authors=(author,))
            new = new._replace(tree=trees[new.location], path=new.location)
        _point_out_effects(registry, skill, new)
        result = RenameResult(registry, skill, new)
        return writer.described(trees, message, default)

    written = writer.commit(registry, prepare, mode)
    if written.commit and result.after.name != result.before.name:
        made = replay.as_made(registry, result.after, written)
        result = result._replace(after=made._replace(locations=result.after.locations))
    return result._replace(review=written.review)


def _parse(destination: str) -> tuple[str | None, str | None]:
    """Return the folder and the name in `[FOLDER/][NAME]`, each None if it is left out."""
    folder, slash, written = destination.strip().rpartition("/")
    if ":" in destination or "@" in destination or not (slash or written):
        raise UsageError(
            f"{destination!r} is not a new name or folder",
            "Write NAME, FOLDER/NAME or FOLDER/. A skill stays in its registry.",
        )
    name = reference.parse(written).name if written else None
    return placement.clean_folder(folder + slash) if slash else None, name


def _check_renamable(registry: Registry, skill: Revision, typed: Reference, name: str) -> None:
    if skill.tree is None:
        hint = f"`skillsync revert {skill.name}@rN` brings it back."
        raise NotFound(f"{skill.name} {skill.farewell}", hint)
    if name != skill.name:  # otherwise this may be a second run of one command
        retract.check_is_named(skill, typed)
    registry.package(skill)
    if yank := registry.yank_of(skill):
        raise Error(
            yank.explain(skill.label), f"Publish a mended {skill.name} before you rename it."
        )
    if skill.inner or not skill.location:
        where = "lies inside another skill" if skill.inner else "is the whole repository"
        raise Error(f"{skill.name} {where}, so it cannot be renamed", "Publish it as a new skill.")
    if len(places := [one.location for one in registry.index.placed(skill.name)]) > 1:
        raise Error(
            f"{words.some(places)} all have the name {skill.name}",
            "Keep one of them, with `skillsync unpublish` or Git, and then rename it.",
        )
    holder = registry.current_name(name)
    # An unpublished skill frees its name. A former name stays with its skill, whose users hold it.
    others = registry.index.placed(name) if holder == name else renames.ends(registry.index, name)
    if others and holder != skill.name:
        taken = "is" if holder == name else "was"
        raise Error(
            f"{name} {taken} the name of {registry.describe(others[0])}", "Choose another name."
        )


def _new_place(registry: Registry, skill: Revision, name: str, folder: str | None) -> str:
    """Return the skill's next path. Its folder keeps its name if something depends on that."""
    place = skill.location
    known = roles.read(registry.policy().table)
    named = [one.folder for one in known.grants] + [one.folder for one in known.allowed]
    has_roles = any(paths.within(one, place) for one in named)
    linking = [one.name for one in installable.linking_to(skill, registry.skills())]
    wanted = paths.join(paths.parent(place), name)
    if folder is not None:
        wanted = placement.new_place(registry, name, folder)
    if name == skill.name and paths.parent(wanted) == paths.parent(place):
        return place
    if paths.parent(wanted) == paths.parent(place) and (has_roles or linking):
        cause = "the roles name it" if has_roles else f"{linking[0]} has a symlink into it"
        events.note(f"The folder {place} keeps its name in the registry, since {cause}.")
        return place
    if linking:
        raise Error(
            f"{words.some(linking)} would be left with a broken symlink into {place}",
            "Move the folder and mend the links in one commit, with Git.",
        )
    if has_roles:
        events.warn(f"what the roles say of {place} does not move; see `skillsync access list`")
    if wanted != place:
        placement.check_free(registry, wanted)
    return wanted


def _trees(registry: Registry, old: Revision, new: Revision) -> dict[str, str | None]:
    """Return the folders to write. The skill keeps its own symlinks, which must still fit."""
    objects, stored = registry.objects, registry.node(old.location)
    assert stored is not None and old.tree is not None
    tree, expected = stored.handle, old.tree
    if new.name != old.name:
        tree, expected = (
            former_names.renamed_tree(registry, one, old.name, new.name) for one in (tree, expected)
        )
    trees: dict[str, str | None] = {old.location: None, new.location: tree}
    if not links.holds(objects, objects.graft(registry.root, trees), new.location, expected):
        raise Error(
            f"the symlinks of {old.name} would lead elsewhere from {new.location}",
            "Move the folder and mend the links in one commit, with Git.",
        )
    placement.check_name(registry, new.name, expected, [new.location])
    return trees


def _point_out_effects(registry: Registry, old: Revision, new: Revision) -> None:
    """Tell of the dependants, whose text may say the old name, and of the sets that lose it."""
    required = ((one, map(traits.required_name, one.traits.requires)) for one in registry.skills())
    users = [one.name for one, names in required if old.name in names]
    if users and new.name != old.name:
        events.note(
            f"Skills that require {old.name} get {new.name} in its place: {words.some(users)}. "
            f"If their text says {old.name}, their owners should change it."
        )
    if (folder := paths.parent(old.location)) and not paths.within(new.location, folder):
        events.note(f"A workspace that subscribes only to {folder}/* will lose {new.name}.")
    for collection, items in registry.policy().collections.items():
        fitting = [item for item in items if old.id in {one.id for one in registry.fitting(item)}]
        if fitting and not any(_still_fits(item, new) for item in fitting):
            events.warn(
                f"{new.name} leaves the collection {collection}, which lists {fitting[0]}; "
                "to keep it there, add its name to that list in registry.toml"
            )


def _still_fits(item: str, skill: Revision) -> bool:
    """Return whether an item of a collection follows a skill. A name always does."""
    wildcard = reference.parse_wildcard(item)
    return not (wildcard and wildcard.folder) or bool(lookup.in_folder([skill], wildcard.folder))
