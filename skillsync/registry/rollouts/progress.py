"""How one skill's revisions stand: the stage of each, how well it works, and who holds it."""

from typing import Any, NamedTuple

from skillsync.registry.outcomes.census import Holder, Holdings
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Rule
from skillsync.registry.rollouts.stages import Stage, Stages
from skillsync.registry.yanks import Yank
from skillsync.support import clock, words


class RevisionProgress(NamedTuple):
    revision: Revision
    stage: Stage
    tally: Tally
    yank: Yank | None
    counted_with: Revision | None
    """A later revision with this content, which shares its counts and its holders."""
    holders: list[Holder]

    def as_json(self, registry: str) -> dict[str, Any]:
        more = {
            "yanked": self.yank and self.yank.reason,
            "counted_with": self.counted_with and self.counted_with.number,
            "holders": [one.as_json() for one in self.holders],
        }
        return self.revision.as_json(registry) | self.stage.as_json() | self.tally.as_json() | more


class Progress(NamedTuple):
    registry: Registry
    last: Revision
    rule: Rule | None
    takes_inventory: bool
    revisions: list[RevisionProgress]
    """Newest first."""
    unconfirmed: list[Holder]
    """Machines that have not reported since the last yank, and so may have had what it withdrew."""
    without_inventory: list[Holder]
    """Machines that have used a yanked revision, and do not report what they hold."""
    skipped: list[str]
    reporters: int
    """How many machines report an inventory."""

    @property
    def has_yanks(self) -> bool:
        return any(one.yank for one in self.revisions)

    @property
    def still_yanked(self) -> dict[Revision, list[Holder]]:
        """The machines that last reported a yanked revision, by that revision."""
        yanked = (one for one in self.revisions if one.yank and not one.counted_with)
        return {one.revision: one.holders for one in yanked if one.holders}

    @property
    def is_gone(self) -> bool | None:
        """Whether every yanked revision has left the machines that report. None is not known."""
        if self.still_yanked:
            return False
        return None if self.unconfirmed or self.skipped or not self.reporters else True

    @property
    def verdict(self) -> str | None:
        """What is known of the yanked revisions, if there are some and nobody reports one."""
        if self.still_yanked or not (self.takes_inventory and self.has_yanks):
            return None
        if self.is_gone:
            machines = words.count(self.reporters, "machine")
            return f"No machine reports a yanked revision ({machines} heard from since the yank)"
        why = "not every machine has been heard from" if self.reporters else "no machine reports"
        return f"Whether the yanked revisions are gone is not known, as {why}"

    def as_json(self) -> dict[str, Any]:
        deprecation = self.registry.deprecation_of(self.last)
        return {
            "name": self.last.name,
            "registry": self.registry.name,
            "rule": self.rule and self.rule.as_json(),
            "inventory": self.takes_inventory,
            "deprecated": deprecation and deprecation.as_json(),
            "revisions": [one.as_json(self.registry.name) for one in self.revisions],
            "unconfirmed": [one.as_json() for one in self.unconfirmed],
            "without_inventory": [
                {"person": one.person, "machine": one.machine} for one in self.without_inventory
            ],
            "yanked_gone": self.is_gone,
            "skipped": self.skipped,
        }


def of_skill(registry: Registry, last: Revision, holdings: Holdings) -> Progress:
    """Return the progress of the skill whose history ends with `last`."""
    registry.rollouts.check()
    takes_inventory = registry.rollouts.takes_inventory_at(last.location)
    holders, reporters, users, skipped = holdings if takes_inventory else Holdings()
    stages, scores = Stages(registry), registry.scores()
    history = [one for one in registry.history(last) if one.tree]
    newest = {one.tree: one for one in reversed(history)}
    revisions = [
        RevisionProgress(
            *(one, stages.of(one), scores.revision(one), registry.yank_of(one)),
            None if newest[one.tree] is one else newest[one.tree],
            [holder for holder in holders if holder.tree == one.tree],
        )
        for one in history
    ]
    yanked = {one.revision.tree for one in revisions if one.yank}
    known_bad = {(one.person, one.machine) for one in holders if one.tree in yanked}
    latest = registry.policy().last_yank(last.names) if yanked else ""
    silent = (one for one in reporters if clock.format_time(one.seen) < latest)
    return Progress(
        *(registry, last, registry.rollouts.stages_at(last.location), takes_inventory, revisions),
        unconfirmed=[one for one in silent if (one.person, one.machine) not in known_bad],
        without_inventory=sorted({one._replace(tree="") for one in users if one.tree in yanked}),
        skipped=list(skipped),
        reporters=len(reporters),
    )
