"""References: `[REGISTRY:][FOLDER/]NAME[@WHICH]`."""

from typing import NamedTuple

from skillsync.skill import names, paths
from skillsync.skill.constraint import Constraint
from skillsync.support.errors import UsageError


class Reference(NamedTuple):
    name: str
    registry: str | None = None
    folder: str | None = None
    which: Constraint | None = None
    spelling: str | None = None
    """The name as it was typed, if that is not how a skill's is spelt."""

    def __str__(self) -> str:
        registry = f"{self.registry}:" if self.registry else ""
        which = f"@{self.which}" if self.which else ""
        return f"{registry}{paths.join(self.folder or '', self.name)}{which}"


def parse(text: str) -> Reference:
    head, at, which = text.strip().partition("@")
    registry, _, path = head.partition(":") if ":" in head else ("", "", head)
    folder, _, written = path.strip("/").rpartition("/")
    name = names.normalize(written)
    if not names.is_valid(name) or (at and not which.strip()):
        raise UsageError(
            f"{text!r} is not a reference to a skill",
            "Write [REGISTRY:][FOLDER/]NAME[@WHICH], such as team:code-review@r3.",
        )
    constraint = Constraint(which.strip()) if at else None
    spelling = None if written == name else written
    return Reference(name, registry or None, folder or None, constraint, spelling)


def for_place(place: str, name: str) -> str:
    """Return the reference that names the skill in one folder, and none of its namesakes."""
    return place if "/" in place and paths.base(place) == name else f"{place or '.'}/{name}"


def parse_wildcard(text: str) -> Reference | None:
    """Parse `[REGISTRY:][FOLDER/]*`, which stands for every skill there, or return None."""
    registry, _, path = text.strip().rpartition(":")
    folder, _, last = path.rpartition("/")
    return Reference("*", registry or None, folder.strip("/") or None) if last == "*" else None
