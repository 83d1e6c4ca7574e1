"""Where `sync` will take the workspaces that have a yanked revision."""

from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from skillsync.registry import stand_ins
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Stopped
from skillsync.registry.rollouts.stages import Stages
from skillsync.registry.yanks import Yanks
from skillsync.skill import versions
from skillsync.skill.constraint import Constraint
from skillsync.support.errors import Error, NotFound


class Forecast(NamedTuple):
    """The revision that each kind of workspace gets. With None, the skill is removed from it."""

    follower: Revision | None
    pin: Revision | None
    ranges: dict[str, Revision | None]
    """For each range that `install` could have written, and that allows the yanked version."""
    heirs: list[Revision]
    """The later revisions that stay, and may carry on the yanked one's change. Oldest first."""

    def as_json(self) -> dict[str, Any]:
        return {
            "follower": self.follower and self.follower.number,
            "pin": self.pin and self.pin.number,
            "ranges": {asked: one and one.number for asked, one in self.ranges.items()},
        }


def forecast(
    registry: Registry,
    yanked: Revision,
    last: Revision,
    yanks: Yanks,
) -> Forecast:
    """Return where workspaces land once `yanks` apply and the skill's history ends with `last`."""
    history = registry.history(last)

    stages = Stages(registry)
    # A restoration that is not committed yet shares the stage of its content.
    latest = {one.tree: one for one in reversed(history) if one.id}

    def objection(revision: Revision) -> Error | None:
        if yank := revision.yank_in(yanks):
            return yank.refusal(revision.label)
        known = latest.get(revision.tree, revision)
        return stages.refusal(known) if stages.of(known).name in ("halted", "reverted") else None

    def nearest(constraint: Constraint | None) -> Revision | None:
        near = stand_ins.nearest_first(history, yanked.tree, constraint)
        return next((one for one in near if one.is_usable(yanks) and not objection(one)), None)

    def best(constraint: Constraint | None) -> Revision | None:
        # Sync takes nothing newer of a skill that is unpublished, or whose newest is broken.
        if last.is_usable(yanks) or objection(last):
            with suppress(NotFound, Stopped):
                chosen = which.choose(registry, last, constraint, objection).revision
                if chosen.is_usable(yanks):
                    return chosen
        return nearest(constraint)

    ranges = {asked: best(Constraint(asked)) for asked in _ranges_allowing(yanked, history)}
    heirs = [one for one in _built_on(yanked, history) if not objection(one)]
    return Forecast(best(None), nearest(None), ranges, heirs)


def _built_on(yanked: Revision, history: list[Revision]) -> list[Revision]:
    """Return the revisions after `yanked`, up to one that goes back to earlier content."""
    earlier = {one.tree for one in history if one.position < yanked.position}
    later = (one for one in reversed(history) if one.tree and one.position > yanked.position)
    return list(takewhile(lambda one: one.tree not in earlier, later))


def _ranges_allowing(yanked: Revision, history: list[Revision]) -> list[str]:
    if not (yanked.version and yanked.number):
        return []
    written = dict.fromkeys(versions.caret(one.version) for one in reversed(history))
    return [asked for asked in written if asked and versions.allows(asked, yanked.version)]
