"""Whether the agent loaded the skill when it should, and left it when it should not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.evals import answers
from skillsync.evals.cases import Case
from skillsync.evals.plan import Plan
from skillsync.evals.runs import Run

THRESHOLD = Fraction(1, 2)
"""A query triggers the skill if at least this share of its runs load it."""


class Loads(NamedTuple):
    """One side's runs of one query."""

    runs: Mapping[Path, Run]
    share: Fraction | None
    """Of the runs whose loads are known, those that loaded the skill."""
    winners: Counter[str]
    """The skill that came first, in each run that loaded only others."""

    @property
    def triggers(self) -> bool | None:
        return None if self.share is None else self.share >= THRESHOLD

    def as_json(self) -> dict[str, Any]:
        return {
            "load_rate": None if self.share is None else float(self.share),
            "triggered": self.triggers,
            "winners": dict(self.winners.most_common()),
            "runs": answers.runs_as_json(self.runs),
        }


_NO_SKILL = Loads({}, Fraction(0), Counter())


class QueryResult(NamedTuple):
    case: Case
    candidate: Loads
    baseline: Loads

    @property
    def change(self) -> Fraction | None:
        """How much more often the candidate did the right thing, if that is known of both."""
        ours, theirs = self.candidate.share, self.baseline.share
        if ours is None or theirs is None:
            return None
        return ours - theirs if self.case.should_load else theirs - ours

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.case.id,
            "query": self.case.prompt,
            "should_trigger": self.case.should_load,
            "candidate": self.candidate.as_json(),
            "baseline": self.baseline.as_json(),
        }


class Accuracy(NamedTuple):
    precision: float | None
    """Of the queries that triggered the skill, the share that should have."""
    recall: float | None
    """Of the queries that should trigger it, the share that did."""
    winners: dict[str, int]
    """How many runs each other skill took, of those that should have loaded this one."""


def mark(plan: Plan, candidate: str, baseline: str | None) -> list[QueryResult]:
    """Count the loads of every query whose runs are made, given each side's name."""
    return [
        QueryResult(
            pair.case,
            _loads(plan, pair.candidate, candidate),
            _loads(plan, pair.baseline, baseline) if baseline else _NO_SKILL,
        )
        for pair in plan.loading
    ]


def accuracy(side: Sequence[tuple[Case, Loads]]) -> Accuracy:
    known = [(case, loads) for case, loads in side if loads.share is not None]
    wanted = [loads for case, loads in known if case.should_load]
    triggered = sum(1 for _, loads in known if loads.triggers)
    right = sum(1 for loads in wanted if loads.triggers)
    winners = sum((loads.winners for loads in wanted), Counter[str]())
    return Accuracy(
        right / triggered if triggered else None,
        right / len(wanted) if wanted else None,
        dict(winners.most_common()),
    )


def _loads(plan: Plan, folders: list[Path], name: str) -> Loads:
    made = plan.runs_in(folders)
    known = [run.loads for run in made.values() if not run.error and run.loads is not None]
    share = Fraction(sum(name in loads for loads in known), len(known)) if known else None
    return Loads(made, share, Counter(loads[0] for loads in known if loads and name not in loads))
