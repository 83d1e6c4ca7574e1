"""What a publish is asked to do, and what it reports."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from skillsync.git.forge import Review
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.versions import Part
from skillsync.support.errors import Error

Action = Literal["created", "updated", "unchanged", "reverted", "unpublished"]


@dataclass(frozen=True)
class PublishOptions:
    message: str | None = None
    folder: str | None = None
    to: str | None = None
    base: str | None = None
    replace: bool = False
    request_id: str | None = None
    dry_run: bool = False
    propose: bool | None = None
    include: Collection[str] = ()
    """Paths to publish although they are ignored, or new in an installed copy."""
    exclude: Collection[str] = ()
    is_partial: Callable[[Registry, Revision], bool] | None = None
    """Tells whether the files of a revision that are not given stay, apart from `remove`."""
    remove: Collection[str] = ()
    seen: str | None = None
    """The registry's commit when a form was shown. `replace` covers nothing later."""
    infers_base: bool = False
    """Whether the files' own lines may show that they started from the newest revision."""
    new: bool = False
    """Whether a name that is taken is refused."""
    bump: Part | None = None


class Overtaken(Error):
    """The publish would undo a change that its author may not have seen."""


class RepeatsYanked(Overtaken):
    """The publish would deliver again all of a change that was yanked."""


class BringsBack(Overtaken):
    """The publish would undo an unpublishing that its author may not have seen."""


class NameTaken(Error):
    """A skill that is meant to be new has the name of a published one."""


class PublishOutcome(NamedTuple):
    action: Action
    revision: Revision
    replayed: bool = False
    left_out: Sequence[str] = ()
    mended: Sequence[str] = ()
    similar: Sequence[str] = ()
    """The names of the skills that a new one nearly repeats."""

    def as_proposed(self) -> "PublishOutcome":
        """Return this outcome without a revision number, which it gets only when merged."""
        if self.action in ("unchanged", "unpublished"):
            return self
        return self._replace(revision=self.revision._replace(number=None))

    def as_json(self, registry: Registry) -> dict[str, Any]:
        return registry.as_json(self.revision) | {
            "action": self.action,
            "replayed": self.replayed,
            "left_out": list(self.left_out),
            "mended": list(self.mended),
            "similar": list(self.similar),
        }


class PublishResult(NamedTuple):
    registry: Registry
    outcomes: list[PublishOutcome]
    skipped: Sequence[Error] = ()
    review: Review | None = None
