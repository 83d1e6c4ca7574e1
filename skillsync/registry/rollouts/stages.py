"""The stage of each revision: released to everyone, with the first group only, or stopped.

Nothing stores a stage. Every machine works it out from the history, `registry.toml`, the first
group's outcomes and the time.
"""

import time
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Literal, NamedTuple

from skillsync.registry.outcomes import tally
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Decision, Rollouts, Rule, Stopped, Unreleased
from skillsync.registry.yanks import YankKey
from skillsync.skill.constraint import Constraint
from skillsync.support import clock
from skillsync.support.errors import Error
from skillsync.support.person import Person

_USES_FOR_OWN_BASELINE = 10


class Stage(NamedTuple):
    name: Literal["released", "staged", "halted", "reverted", "yanked"]
    reason: str | None = None
    """Why the roll-out keeps it from some people, in words that follow its label."""
    due: int | None = None
    """When a staged revision goes to everyone."""
    fall: str | None = None
    """What the outcomes show, if it is they that halt it."""

    @property
    def is_waiting(self) -> bool:
        return self.name in ("staged", "halted")

    def as_json(self) -> dict[str, str | None]:
        due = clock.format_time(self.due) if self.due else None
        return {"stage": self.name, "stage_reason": self.reason, "released_at": due}


RELEASED = Stage("released")
_YANKED = Stage("yanked")
_REVERTED = Stage("reverted", "was reverted before its release")


class Stages:
    """The stages of one registry's revisions at one moment."""

    def __init__(
        self,
        registry: Registry,
        now: float | None = None,
        scores: Callable[[], Scores] | None = None,
        rollouts: Rollouts | None = None,
    ) -> None:
        """`scores` may fetch the outcomes. It is called only if a stage depends on them.

        `rollouts` takes the place of the registry's own, to show what a change would do.
        """
        self._registry = registry
        self._rollouts = rollouts or registry.rollouts
        self._now = time.time() if now is None else now
        self._read_scores = scores or registry.scores
        self._histories: dict[int, list[Revision]] = {}
        self._stages: dict[int, Stage] = {}

    def of(self, revision: Revision) -> Stage:
        if self._registry.yank_of(revision):
            return _YANKED
        if revision.tree is None:
            return RELEASED
        if (rule := self.rule_of(revision)) is None:
            return self._halt_by_hand(revision) or RELEASED
        if revision.id not in self._stages:
            self._stages |= self._work_out(rule, self._history(revision)[::-1])
        return self._stages[revision.id]

    def rule_of(self, revision: Revision) -> Rule | None:
        """Return the rule that stages a revision, by where its skill is now."""
        if not self._rollouts.has_stages or revision.landed is None:  # it is not on the branch
            return None
        return self._rollouts.stages_at(self._history(revision)[0].location)

    def reaches(self, revision: Revision, person: str | None) -> bool:
        """Return whether a revision has come to the person with this email, or else to everyone."""
        stage, rule = self.of(revision), self.rule_of(revision)
        if stage.name == "staged" and rule and person:
            return person in {*rule.people, Person.email_of(revision.author)}
        return stage.name == "released"

    def is_only_choice(self, revision: Revision) -> bool:
        """Return whether a revision is staged, and its skill has no released one to offer."""
        others = (one for one in self._history(revision) if one.tree and not one.problem)
        return self.of(revision).name == "staged" and RELEASED not in map(self.of, others)

    def refusal(self, revision: Revision) -> Unreleased:
        stage = self.of(revision)
        return (Unreleased if stage.name == "staged" else Stopped)(
            f"{revision.name} {revision.label} {stage.reason}",
            f"To take it all the same, ask for {revision.name}@{revision.label}.",
        )

    def objection(self, revision: Revision, person: str | None) -> Error | None:
        """Return why someone who has nothing to stay at may not use a revision, if they may not."""
        if yank := self._registry.yank_of(revision):
            return yank.refusal(revision.label)
        is_allowed = self.reaches(revision, person) or self.is_only_choice(revision)
        return None if is_allowed else self.refusal(revision)

    def choose(self, best: Revision, wanted: Constraint | None, person: str | None) -> Revision:
        """Return what to give someone who uses a skill without installing it.

        `best` is what they would get if there were no stages.
        """
        if (wanted and wanted.revision) or self._registry.yank_of(best):
            return best
        self._rollouts.check()
        objection = partial(self.objection, person=person)
        if objection(best) is None:
            return best
        return which.choose(self._registry, self._history(best)[0], wanted, objection).revision

    def newest_waiting(self, held: Revision) -> Revision | None:
        """Return the newest later revision, if it is staged or halted and has other content."""
        if not self._rollouts.has_stages:
            return None
        later = (one for one in self._history(held) if one.tree and one.position > held.position)
        newest = next((one for one in later if not self._registry.yank_of(one)), None)
        if newest is None or newest.tree == held.tree:
            return None
        return newest if self.of(newest).is_waiting else None

    def _history(self, revision: Revision) -> list[Revision]:
        """Return the whole history of a revision's skill, newest first."""
        if revision.id not in self._histories:
            index, name = self._registry.index, revision.name
            for inner in (False, True):
                for end in (
                    *index.placed(name, inner=inner),
                    *index.unpublished(name, inner=inner),
                ):
                    history = index.history(end)
                    for one in history:
                        self._histories.setdefault(one.id, history)
        return self._histories.get(revision.id, [revision])

    def _work_out(self, rule: Rule, history: list[Revision]) -> dict[int, Stage]:
        """Return the stages of a skill's revisions, given oldest first."""
        began = self._registry.index.position(rule.after or "") or 0

        def due(revision: Revision) -> int:
            is_out = revision.position <= began or self._decision(self._rollouts.released, revision)
            return 0 if is_out else rule.due(revision.landed or 0)

        published = [one for one in history if one.tree]
        originals, undone = _trace_reverts(published, due)
        stages: dict[int, Stage] = {}
        sound: list[Revision] = []
        for revision in published:
            if originals[revision.id] != revision.id:  # a revert shares the stage of its content
                stage = stages[originals[revision.id]]
            elif halt := self._halt_by_hand(revision):
                stage = halt
            elif revision.id in undone:
                stage = _REVERTED
            elif due(revision) and (fall := self._fall(rule, revision, sound)):
                stage = Stage("halted", f"is halted, since {fall}", fall=fall)
            elif due(revision) > self._now:
                until = f"is with the first group until {clock.format_time(due(revision))}"
                stage = Stage("staged", until, due(revision))
            else:
                stage = RELEASED
            stages[revision.id] = stage
            if stage.name in ("released", "staged") and not self._registry.yank_of(revision):
                sound.append(revision)
        return stages

    def _halt_by_hand(self, revision: Revision) -> Stage | None:
        halt = self._decision(self._rollouts.halted, revision)
        if halt is None:
            return None
        if self._registry.began_hidden(revision):  # its reason was written for that folder
            return Stage("halted", "was halted")
        by = f" by {halt.by}" if halt.by else ""
        why = f": {' '.join(halt.reason.split())}" if halt.reason else ""
        return Stage("halted", f"was halted{by}{why}")

    def _decision(self, decided: Mapping[YankKey, Decision], one: Revision) -> Decision | None:
        names = (*one.names, self._registry.current_name(one.name)) if decided else ()
        return next(
            (decided[name, one.tree] for name in names if (name, one.tree) in decided), None
        )

    def _fall(self, rule: Rule, revision: Revision, earlier: list[Revision]) -> str | None:
        """Say how the first group's outcomes show a revision to be worse than the one before.

        That is the last one that was used. The first group may do other work than the rest, so
        its own counts of that one are preferred to everyone's.
        """
        if not earlier:
            return None
        first = self._scores.among(rule.people)
        new = first.revision(revision)
        if not new.failures:
            return None
        before = next((one for one in reversed(earlier) if self._scores.revision(one).uses), None)
        if before is None:
            return None
        old = first.revision(before)
        if old.uses < _USES_FOR_OWN_BASELINE:
            old = self._scores.revision(before)
        if not tally.is_worse(new, old):
            return None
        return (
            f"the first group finds it significantly worse than {before.label}: "
            f"it worked in {new.successes} of {new.uses} uses, "
            f"against {old.successes} of {old.uses}"
        )

    @cached_property
    def _scores(self) -> Scores:
        return self._read_scores()


def _trace_reverts(
    history: list[Revision], due: Callable[[Revision], int]
) -> tuple[dict[int, int], set[int]]:
    """Return, by id, the revision that brought each one's content, and those undone before due.

    Content that was undone has not had its trial, so it starts again if it comes back.
    """
    standing: dict[str | None, Revision] = {}
    originals: dict[int, int] = {}
    undone: set[int] = set()
    for revision in history:
        original = standing.setdefault(revision.tree, revision)
        originals[revision.id] = original.id
        if original is revision:
            continue
        for other in list(standing.values()):
            if other.position > original.position and due(other) > (revision.landed or 0):
                undone.add(standing.pop(other.tree).id)
    return originals, undone
