"""What an eval found, and its verdict."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from skillsync.evals import answers, loading, paired
from skillsync.evals.cases import Suite
from skillsync.evals.paired import Comparison
from skillsync.evals.plan import Plan
from skillsync.evals.runs import Run
from skillsync.evals.sides import Side
from skillsync.registry.evals.result import EvalResult, Verdict
from skillsync.support import clock, words

_MOST_ERRORS = Fraction(1, 5)
"""Of either side's runs."""


class Report:
    def __init__(
        self, suite: Suite, candidate: Side, baseline: Side | None, plan: Plan, neighbours: int
    ) -> None:
        self.candidate = candidate
        self.baseline = baseline
        self.unreadable = suite.unreadable
        self.neighbours = neighbours
        self.is_shared = False
        self.cases = answers.mark(plan)
        self.queries = loading.mark(plan, candidate.name, baseline.name if baseline else None)
        self.candidate_totals = answers.totals([one.candidate for one in self.cases])
        self.baseline_totals = answers.totals([one.baseline for one in self.cases])
        self.candidate_loading = loading.accuracy([(q.case, q.candidate) for q in self.queries])
        self.baseline_loading = loading.accuracy([(q.case, q.baseline) for q in self.queries])
        self.errors = sum(1 for run in plan.runs.values() if run.error)
        self.refusals = sum(run.refusals for run in plan.runs.values())
        self._plan = plan
        answered = [one.change for one in self.cases if one.change is not None]
        loaded = [one.change for one in self.queries if one.change is not None]
        # That a skill loads at all must not make it better than none, if its answers are not.
        self._tests = paired.compare_both(answered, loaded if baseline or not self.cases else [])
        self.comparison = paired.gravest(self._tests.values())

    @property
    def agent(self) -> str:
        return self._plan.settings.agent.name

    @property
    def model(self) -> str | None:
        """The model that the agent reported, or else the one that was asked for."""
        reported = {run.model for run in self._plan.runs.values() if run.model and not run.error}
        return ", ".join(sorted(reported)) or self._plan.settings.agent.model

    @property
    def judge(self) -> str | None:
        grader = self._plan.settings.judge
        return grader.name if grader and any(one.case.prose for one in self.cases) else None

    @property
    def has_too_many_errors(self) -> bool:
        """Whether errors have spoilt either side's answers, or either side's loads."""
        return any(
            _is_spoilt(run for one in side for run in one.runs.values())
            for side in (
                [one.candidate for one in self.cases],
                [one.baseline for one in self.cases],
                [one.candidate for one in self.queries],
                [one.baseline for one in self.queries],
            )
        )

    @property
    def unchecked(self) -> int:
        return sum(len(one.unchecked) for one in self.cases)

    @property
    def unchecked_queries(self) -> int:
        """How many queries have runs that ended well, and yet told nothing of what was loaded."""
        unknown = (one.candidate for one in self.queries if one.candidate.share is None)
        return sum(1 for one in unknown if not all(run.error for run in one.runs.values()))

    @property
    def undecided(self) -> int:
        """How many of the unchecked checks code should have decided, and could not."""
        return sum(not check.is_prose for one in self.cases for check in one.unchecked)

    @property
    def verdict(self) -> Verdict:
        is_in_doubt = self.undecided and self.comparison.verdict != "worse"
        return "unknown" if self.has_too_many_errors or is_in_doubt else self.comparison.verdict

    @property
    def has_result(self) -> bool:
        """Whether there is anything to store. If not, an earlier result must not be replaced."""
        return self.comparison.cases > 0 and not self.has_too_many_errors

    @property
    def is_ok(self) -> bool:
        """Whether every case was read, and the candidate is neither worse nor unknown."""
        return self.verdict in ("better", "no difference") and not self.unreadable

    @property
    def reason(self) -> str:
        """Why the verdict is what it is, in whole sentences."""
        if self.has_too_many_errors:
            return (
                f"Too many runs ended in an error: {self.errors:,} of {len(self._plan.runs):,}. "
                f"Mend their cause, and run {self._plan.settings.resuming} to try only those again."
            )
        if self.undecided and self.verdict == "unknown":
            return f"{words.count(self.undecided, 'check')} could not be applied to some run."
        if not self.comparison.cases:
            return "No check could be decided on both sides."
        if self._plan.is_identical:
            return (
                "Both sides are the same, so they shared their runs. For another baseline, pass "
                "--against none or --against rN."
            )
        return " ".join(_explain(one, subject) for subject, one in self._tests.items())

    def as_result(self) -> EvalResult:
        """Return the figures that may be shared."""
        return EvalResult(
            name=self.candidate.name,
            tree=self.candidate.tree,
            baseline_tree=self.baseline.tree if self.baseline else None,
            agent=self.agent,
            model=self.model,
            judge=self.judge,
            run_by="",
            date=clock.now(),
            verdict=self.verdict,
            too_few_cases=self.comparison.too_few_cases,
            candidate=self.candidate_totals.pass_rate,
            baseline=self.baseline_totals.pass_rate,
            cases=len(self.cases) or len(self.queries),
            runs=self._plan.settings.runs,
            errors=self.errors,
            unchecked=self.unchecked + self.unchecked_queries,
            unreadable=len(self.unreadable),
            precision=self.candidate_loading.precision,
            recall=self.candidate_loading.recall,
        )

    def as_json(self) -> dict[str, Any]:
        triggers = {
            "neighbours": self.neighbours,
            **self.candidate_loading._asdict(),
            "unchecked": self.unchecked_queries,
            "baseline": self.baseline_loading._asdict() if self.baseline else None,
            "queries": [one.as_json() for one in self.queries],
        }
        return {
            "name": self.candidate.name,
            "agent": self.agent,
            "model": self.model,
            "judge": self.judge,
            "verdict": self.verdict,
            "reason": self.reason,
            "p_value": self.comparison.p_value,
            "too_few_cases": self.comparison.too_few_cases,
            "errors": self.errors,
            "unchecked": self.unchecked,
            "candidate": _side_as_json(self.candidate) | self.candidate_totals.as_json(),
            "baseline": _side_as_json(self.baseline) | self.baseline_totals.as_json(),
            "cases": [one.as_json() for one in self.cases],
            "unreadable": [one._asdict() for one in self.unreadable],
            "triggers": triggers if self.queries else None,
            "shared": self.is_shared,
        }


def _side_as_json(side: Side | None) -> dict[str, Any]:
    return {"label": side and side.label, "tree": side and side.tree}


def _is_spoilt(made: Iterable[Run]) -> bool:
    failed = [bool(run.error) for run in made]
    return sum(failed) > _MOST_ERRORS * len(failed)


def _explain(comparison: Comparison, subject: str) -> str:
    better, worse, needed = comparison.better, comparison.worse, comparison.needed
    cases = words.count(comparison.cases, "case") + (" of loading" if subject == "loading" else "")
    counts = f"Of {cases}, {worse or 'none'} got worse and {better or 'none'} better"
    if comparison.cases < needed:
        return f"{counts}. There are too few cases to tell: it takes at least {needed}."
    if comparison.too_few_cases:
        return f"{counts}. The fall is large, but there are too few cases to tell it from chance."
    if 0 < better + worse < needed:
        return f"{counts}. It takes at least {needed} that change the same way to rule out chance."
    return f"{counts} (p = {comparison.p_value:.2g})." if better + worse else f"{counts}."
