"""Finding the skills of an index by name, folder and collection."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

from skillsync.registry.read import layout, renames
from skillsync.registry.read.layout import Preferences
from skillsync.registry.revision import Revision
from skillsync.skill import names, paths, reference
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support.errors import UsageError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.registry.read.index import Index


class Lookup:
    """The questions that need only an index. `Registry` adds fetching and content."""

    has_history = True
    folder = ""
    """The part of the repository that is in view."""
    linked_folders: Collection[str] = ()
    """Those elsewhere that are in view too, since `folder` holds links to them."""
    is_inside_a_skill = False
    """Whether that folder lies in a skill, so that the inner skills are the ones in view."""
    preferences: Preferences | None = None
    """How to choose between namesakes. With None, a name that fits several is an error."""

    @cached_property
    def index(self) -> "Index":
        from skillsync.registry.read.index import Index

        return Index(None)

    def listed(self) -> Collection[str]:
        """Return the folders that the repository's plugin manifest lists."""
        return ()

    def look_at(self, folder: str, objects: "Objects", root: str | None) -> None:
        """Put a folder of the tree `root` in view, or what it has become or stands for."""
        from skillsync.registry.read import links

        self.folder = folder
        if not (self.index.at(folder) or self.index.places_under(folder)):
            real = links.real_folder(objects, root, folder) if root else folder
            self.folder = self.moved_to(folder) or real
        self.linked_folders = links.stood_for(objects, root, self.folder) if root else ()
        self.is_inside_a_skill = any(map(self.index.at, paths.parents(self.folder)))

    def moved_to(self, place: str) -> str | None:
        """Return where the skill is that was last at this place."""
        heirs = renames.at_former_place(self.index, place)
        return min((one.location for one in heirs), key=layout.usual_rank, default=None)

    def is_in_view(self, place: str) -> bool:
        if paths.within(place, self.folder):
            return True
        return any(one in self.linked_folders for one in (place, *paths.parents(place)))

    def skills(
        self, name: str | None = None, folder: str | None = None, *, inner: bool = False
    ) -> list[Revision]:
        """Return the current skills by name, broken ones too. Identical twins count as one.

        With `inner`, return instead those that lie in another skill's folder.
        """
        merged: dict[tuple[str, str | None], Revision] = {}
        for skill in self.index.placed(name, inner=inner or self.is_inside_a_skill):
            if self.is_in_view(skill.location):
                first = merged.setdefault((skill.name, skill.tree), skill)
                if first is not skill:
                    both = first.locations + skill.locations
                    merged[skill.name, skill.tree] = first._replace(locations=both)
        found = sorted(merged.values(), key=lambda skill: (skill.name, skill.location))
        return in_folder(found, folder) if folder else found

    def matches(
        self, wanted: Reference, *, unpublished: bool = False, inner: bool = False
    ) -> list[Revision]:
        """Return the current skills that fit, or else, if asked, those since unpublished.

        A skill that has been renamed or moved still fits what it was called before.
        """
        name, folder = wanted.name, wanted.folder
        found = self.skills(name, folder, inner=inner)
        if not folder:
            found = [skill for skill in found if not self._outlives_its_original(skill)]
        if not found and folder:
            # A path names a skill too, which tells apart two of one name in one folder.
            found = [
                skill
                for skill in self.skills(folder=folder, inner=inner)
                if any(names.normalize(paths.base(p)) == name for p in skill.locations)
            ]
        if found and folder:
            exact = {_plain(folder), paths.join(_plain(folder), name)}
            return [skill for skill in found if exact.intersection(skill.locations)] or found
        if not (found or inner):
            found = self._formerly(wanted)
        if found or not unpublished:
            return found
        gone = self.unpublished(name if inner else self.current_name(name), inner=inner)
        return in_folder(gone, folder) if folder else gone

    def current_name(self, name: str) -> str:
        """Return what a skill is called now, if it has been renamed within view."""
        new = renames.current_name(self.index, name)
        return new if new == name or self.skills(new) or self.unpublished(new) else name

    def before_rename(self, end: Revision) -> Revision:
        """Return the last revision under a former name, given the entry that ends its history."""
        return self.history(end)[1] if end.naming.renamed_to else end

    def renamed(self) -> dict[str, Revision]:
        """Return, for each former name that no skill has now, the entry that ends its history."""
        ends = (end for end in self.index.unpublished() if end.naming.renamed_to)
        return {end.name: end for end in ends if self.current_name(end.name) != end.name}

    def unpublished(self, name: str, *, inner: bool = False) -> list[Revision]:
        """Return the last entry of each skill of this name that is gone."""
        gone = self.index.unpublished(name, inner=inner or self.is_inside_a_skill)
        return [last for last in gone if self.is_in_view(last.path) or self._has_heir(last)]

    def meant(self, namesakes: list[Revision]) -> list[Revision]:
        """Return the one of these skills that their name means, or those that tie for it."""
        may_choose = self.preferences if len(namesakes) > 1 else None
        locked = may_choose.locked(namesakes[0].name) if may_choose else None
        return self.by_layout((locked and self.continuing(locked, namesakes)) or namesakes)

    def by_layout(self, namesakes: list[Revision]) -> list[Revision]:
        """As `meant`, whatever the workspace has locked."""
        if len(namesakes) < 2 or self.preferences is None:
            return [skill for skill in namesakes if not skill.problem] or namesakes
        return layout.best(namesakes, self.preferences.agents, self.listed())

    def continuing(self, locked: Pin, namesakes: list[Revision]) -> list[Revision]:
        """Return those of the namesakes that are the locked skill, followed through moves."""
        if not self.has_history:
            same = [skill for skill in namesakes if skill.tree == locked.tree]
            return [skill for skill in namesakes if locked.path in skill.locations] or same
        heirs = [one for one in namesakes if locked.tree in {r.tree for r in self.history(one)}]
        if not layout.is_aside(locked.path):  # a translation may have begun as a copy
            heirs = [one for one in heirs if not _is_aside(one)] or heirs
        return [skill for skill in heirs if locked.path in skill.locations] or heirs

    def is_pinned(self, revision: Revision, pin: Pin) -> bool:
        """Return whether a pin has this revision's content, number and commit.

        For one that was made in a folder that they cannot see, people on a team server have the
        commit that moved it. Both commits count, so that colleagues do not undo each other's lock.
        """
        if (revision.tree, revision.number) != (pin.tree, pin.revision):
            return False
        if revision.commit == pin.commit:
            return True
        is_original = (
            bool(pin.commit) and self.index.position(pin.commit or "") == revision.position
        )
        return is_original or (pin.path, pin.commit) in self.index.arrivals(revision)

    def folder_to_name(self, skill: Revision) -> str | None:
        """Return the folder that a reference to a skill needs, or None if its name will do."""
        is_inner = skill.inner and not self.is_inside_a_skill
        return (skill.location or ".") if is_inner or len(self.skills(skill.name)) > 1 else None

    def on_offer(self, folder: str | None = None) -> list[Revision]:
        """Return the skills that come with "all of them", in a folder or in the whole registry."""
        within = _plain(folder or self.folder)
        skills = [one for one in self.skills(folder=folder) if not self._outlives_its_original(one)]
        return layout.on_offer(skills, within, self.listed)

    def history(self, last: Revision) -> list[Revision]:
        """Return `last` and what came before it, newest first."""
        return self.index.history(last)

    def with_tree(self, name: str, tree: str | None) -> list[Revision]:
        """Return the revisions of a name that have this content, newest first."""
        return [one for one in self.index.revisions(name) if one.tree == tree]

    def fitting(self, item: str) -> list[Revision]:
        """Return the skills that one item of a collection stands for."""
        if wildcard := reference.parse_wildcard(item):
            return self.on_offer(wildcard.folder)
        try:
            wanted = reference.parse(item)
        except UsageError:
            return []
        return [] if wanted.which or wanted.registry else self.matches(wanted)

    def _formerly(self, wanted: Reference) -> list[Revision]:
        """Return the current skills that had this name, or were in this folder."""
        name, folder = self.current_name(wanted.name), wanted.folder
        if not folder:
            return self.skills(name) if name != wanted.name else []
        if in_folder(self.unpublished(name), folder):
            return []  # a copy that lives on elsewhere does not stand in for it
        moved = renames.at_former_place(self.index, paths.join(_plain(folder), wanted.name))
        return [
            skill
            for skill in self.skills(name)
            if skill.id in {one.id for one in moved}
            or in_folder([one._replace(locations=()) for one in self.history(skill)], folder)
        ]

    def _has_heir(self, last: Revision) -> bool:
        return bool(last.naming.renamed_to and self.skills(last.naming.renamed_to))

    def _outlives_its_original(self, skill: Revision) -> bool:
        """Return whether this is a translation or a fixture of a skill that was unpublished."""
        return _is_aside(skill) and not all(map(_is_aside, self.unpublished(skill.name)))


def in_folder(skills: list[Revision], folder: str) -> list[Revision]:
    """Return the skills within `folder`, or else within a folder of that name at any depth."""
    folder = _plain(folder)

    def fitting(test: Callable[[str], bool]) -> list[Revision]:
        return [skill for skill in skills if any(map(test, skill.locations or [skill.path]))]

    below = fitting(lambda path: paths.within(path, folder))
    return below or fitting(lambda path: f"/{folder}/" in f"/{path}")


def _is_aside(skill: Revision) -> bool:
    return all(map(layout.is_aside, skill.locations or [skill.path]))


def _plain(folder: str) -> str:
    return "/".join(part for part in folder.split("/") if part not in ("", "."))
