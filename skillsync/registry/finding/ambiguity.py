"""Names that fit several skills."""

import shlex

from skillsync.registry import config
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import reference
from skillsync.support.errors import Error


class Ambiguous(Error):
    """A name fits two different skills."""


def only_one(registry: Registry, namesakes: list[Revision]) -> Revision:
    """Return the one skill that their name means, or raise Ambiguous."""
    meant = registry.meant(namesakes) if len(namesakes) > 1 else namesakes
    if len(meant) > 1:
        raise ambiguous(meant[0].name, [(registry, skill) for skill in meant])
    return meant[0]


def ambiguous(name: str, found: list[tuple[Registry, Revision]]) -> Ambiguous:
    listed = " and ".join(f"{registry.name}:{skill.location}" for registry, skill in found)
    first, skill = found[0]
    prefix = f"{first.name}:" if config.is_name(first.name) else ""
    example = shlex.quote(prefix + reference.for_place(skill.location, name))
    return Ambiguous(
        f"{name} fits different skills: {listed}", f"Name one in full, as in {example}."
    )
