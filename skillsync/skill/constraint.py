"""The `@WHICH` of a reference: a revision, a version, a range, a commit, a tag or a branch."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Literal

Kind = Literal["any", "revision", "version", "range", "ref"]
_REVISION = re.compile(r"r([0-9]{1,9})")
_COMMIT = re.compile(r"[0-9a-f]{4,40}")


class Constraint(str):
    """The text as it was written, which also knows what kind of constraint it is.

    Its spelling alone decides the kind. A registry can still hold a tag that is spelled like a
    version, or a label that is spelled like a commit, so looking one up tries each in turn.
    """

    @cached_property
    def kind(self) -> Kind:
        if self in ("*", "latest"):
            return "any"
        if self.revision:
            return "revision"
        if self.could_be_commit:
            return "ref"
        from skillsync.skill import versions  # its library slows a start that has no versions

        if versions.parse(self.removeprefix("=")):
            return "version"
        return "range" if versions.is_range(self) else "ref"

    @cached_property
    def revision(self) -> int | None:
        """The N of `rN`."""
        found = _REVISION.fullmatch(self)
        return int(found[1]) if found else None

    @property
    def could_be_commit(self) -> bool:
        return _COMMIT.fullmatch(self) is not None

    @property
    def is_by_version(self) -> bool:
        """Whether it is a version or a range, which several revisions may satisfy."""
        return self.kind in ("version", "range")

    def allows(self, number: int | None, version: str | None) -> bool:
        """Return whether a revision with this number and version label satisfies it."""
        if self.kind == "any":
            return True
        if self.kind == "revision":
            return self.revision == number
        return version is not None and self._allows_version(version)

    @cached_property
    def _allows_version(self) -> Callable[[str], bool]:
        from skillsync.skill import versions

        return partial(versions.allows, str(self))


@lru_cache(maxsize=4096)  # so that each text is classified once
def parse(written: str | None) -> Constraint | None:
    """Return a constraint, or None for one that rules nothing out."""
    text = (written or "").strip()
    return None if text in ("", "*", "latest") else Constraint(text)
