"""What one skill needs of another in its registry: `[FOLDER/]NAME[@VERSION|RANGE|rN]`."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from skillsync.skill import constraint, reference
from skillsync.skill.constraint import Constraint
from skillsync.support.errors import BadSkill, UsageError

_HINT = 'Write skills of the same registry, as in `requires: "pdf@^1.2, style-guide"`.'


class Requirement(NamedTuple):
    name: str
    folder: str | None = None
    which: Constraint | None = None

    def __str__(self) -> str:
        return str(reference.Reference(self.name, None, self.folder, self.which))

    def allows(self, number: int | None, version: str | None) -> bool:
        return self.which is None or self.which.allows(number, version)


@lru_cache(maxsize=16384)
def parse(written: str) -> Requirement:
    try:
        name, registry, folder, which, _ = reference.parse(written)
    except UsageError:
        raise BadSkill(f"{written[:80]!r} is not a skill's name", _HINT) from None
    if registry:
        raise BadSkill(f"{written} names a registry", _HINT)
    which = constraint.parse(which)
    # A commit or a branch could be a proposal that nobody has accepted.
    if which and which.kind == "ref":
        raise BadSkill(f"in {written}, {which} is not a version, a range or a revision", _HINT)
    return Requirement(name, folder, which)


def check(owner: str, requires: Iterable[str]) -> None:
    try:
        for written in requires:
            parse(written)
    except BadSkill as error:
        raise BadSkill(f"{owner} has a wrong dependency: {error.message}", error.hint) from None


def renamed(written: str, names: Mapping[str, str]) -> str:
    """Return a requirement with the new name that `names` gives its skill, if there is one."""
    need = parse(written)
    name = names.get(need.name, need.name)
    return written if name == need.name else str(Requirement(name, None, need.which))


def reach(roots: Iterable[str], requires: Callable[[str], Iterable[str]]) -> set[str]:
    """Return the roots, and every name that they need, however indirectly."""
    reached = set(roots)
    pending = list(reached)
    while pending:
        further = {parse(written).name for written in requires(pending.pop())} - reached
        reached |= further
        pending += further
    return reached
