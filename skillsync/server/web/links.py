"""The addresses of a skill's pages."""

from typing import NamedTuple
from urllib.parse import quote, urlencode

from starlette.requests import Request

from skillsync.hosting.view import ReaderView
from skillsync.registry.revision import Revision
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference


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
