"""The addresses of a skill's pages."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

from starlette.requests import Request

from skillsync.hosting.view import ReaderView
from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference
from skillsync.support.errors import BadSkill


class SkillAddress(NamedTuple):
    name: str
    place: str | None = None
    """Only where two skills share the name."""
    rev: str | None = None

    @property
    def reference(self) -> str:
        which = Constraint(self.rev) if self.rev else None
        return str(Reference(self.name, None, self.place, which))

    def at(self, rev: str | None) -> "SkillAddress":
        return self._replace(rev=rev)

    def url(self, *parts: str) -> str:
        query = urlencode({k: v for k, v in (("in", self.place), ("rev", self.rev)) if v})
        return quote("/".join(("/skills", self.name, *parts))) + (f"?{query}" if query else "")


def requested_address(request: Request) -> SkillAddress:
    name, given = request.path_params["name"], request.query_params
    return SkillAddress(name, given.get("in") or None, given.get("rev") or None)


def address_of(view: ReaderView, skill: Revision) -> SkillAddress:
    return SkillAddress(skill.name, skill.location if len(view.skills(skill.name)) > 1 else None)


def to_path(address: SkillAddress, files: Collection[str], path: str) -> str | None:
    """Return the page of a skill's file or folder, or None if it has no such path."""
    if path == ".":
        return address.url()
    if path in files:
        return address.url("files", path)
    return address.url("files") if any(paths.within(file, path) for file in files) else None


def to_neighbour(view: ReaderView, skill: Revision, path: str) -> str | None:
    """Return the page of a path that leads from one skill into another that the reader can see.

    Authors write such a link by the repository's folders, or by name, as installed skills lie.
    """
    place = posixpath.normpath(posixpath.join("/", skill.location, path)).lstrip("/")
    found = [(view.index.at(folder), folder) for folder in (place, *paths.parents(place)[::-1])]
    targets = [(other, posixpath.relpath(place, folder)) for other, folder in found if other]
    targets = [(other, inside) for other, inside in targets if view.is_in_view(other.location)]
    if path.startswith("../"):
        name, _, inside = path.removeprefix("../").partition("/")
        targets += [(other, inside or ".") for other in view.skills(view.current_name(name))]
    for other, inside in targets:
        with suppress(BadSkill):
            files = view.objects.leaves(other.tree or "")
            is_main = paths.is_skill_file(inside)
            if url := to_path(address_of(view, other), files, "." if is_main else inside):
                return url
    return None
