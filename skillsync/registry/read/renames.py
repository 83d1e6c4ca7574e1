"""Renames in the index.

The new name gets a copy of the skill's history, so that every question about it is answered as for
any other skill. The old name keeps its own history, for the locks that hold it, and that ends in an
entry which points to the new name.
"""

from typing import TYPE_CHECKING

from skillsync.registry.revision import Naming, Revision

if TYPE_CHECKING:
    from skillsync.registry.read.index import Index

Key = tuple[int, str, str | None]


def copy_history(index: "Index", last: Revision, name: str) -> Revision:
    """Copy a skill's history to its new name, and return the copy of `last`."""
    former, present = (*last.naming.former, last.name), dict[Key, int]()
    for end in (end for one in set(last.naming.former) for end in index.unpublished(one)):
        if end.naming.renamed_to != last.name:
            continue
        if end.name == name:  # the skill is taking an old name back, whose history goes on
            present = {key(entry): entry.id for entry in index.history(end)}
            index.remove_revision(end.id)
        else:
            index.set_naming(end.id, end.naming._replace(renamed_to=name))
    copy, previous = last, None
    for entry in reversed(index.history(last)):
        own = entry.naming.published_as or entry.name
        naming = Naming(former, None if own == name else own)
        copy = entry._replace(name=name, naming=naming, previous=previous)
        if previous := present.get(key(entry)):
            index.set_naming(previous, naming)
        else:
            previous = index.add_revision(copy)
    return copy._replace(id=previous or 0)


def current_name(index: "Index", name: str) -> str:
    """Return what the skill that had a name is called now. A skill that has the name keeps it."""
    ends = index.unpublished(name)
    if not (ends and ends[0].naming.renamed_to) or index.placed(name):
        return name
    return ends[0].naming.renamed_to


def ends(index: "Index", name: str) -> list[Revision]:
    """Return the last entry of each skill that a name means, unpublished ones too."""
    name = current_name(index, name)
    return [*index.placed(name), *index.unpublished(name)]


def requiring(index: "Index", name: str) -> set[str]:
    """Return the names of the skills that have ever required one, by any of its names."""
    names = {name, *(one for end in ends(index, name) for one in end.names)}
    return {dependent for one in names for dependent in index.requiring(one)}


def at_former_place(index: "Index", place: str) -> list[Revision]:
    """Return the skill that was last at a place, where it is now. Twins have several places."""
    last = index.last_at(place)
    if last is None:
        return []
    name = current_name(index, last.name)
    current = (*index.placed(name), *index.placed(name, inner=True))
    return [one for one in current if key(last) in map(key, index.history(one))]


def key(revision: Revision) -> Key:
    """Return what identifies a revision under whichever of its skill's names."""
    return revision.position, revision.path, revision.tree
