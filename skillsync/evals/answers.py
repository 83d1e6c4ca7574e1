"""How each side's answers fared against the checks, case by case and in all."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from skillsync.evals import paired, runs
from skillsync.evals.cases import Case
from skillsync.evals.checks import Check, Undecided
from skillsync.evals.plan import Pair, Plan
from skillsync.evals.runs import Run
from skillsync.registry.evals.result import PassRate
from skillsync.support import events


class Marks(NamedTuple):
    """One side's runs of one case."""

    runs: Mapping[Path, Run]
    by_check: list[list[bool]]
    """For each check, whether it passed in each run where it was decided."""

    @property
    def passed(self) -> int:
        return sum(map(sum, self.by_check))

    @property
    def decided(self) -> int:
        return sum(map(len, self.by_check))

    @property
    def share(self) -> Fraction | None:
        return Fraction(self.passed, self.decided) if self.decided else None

    def as_json(self) -> dict[str, Any]:
        return {
            "pass_rate": None if self.share is None else float(self.share),
            "passed": self.passed,
            "checks": self.decided,
            "runs": runs_as_json(self.runs),
        }


class CaseResult(NamedTuple):
    case: Case
    candidate: Marks
    baseline: Marks

    @property
    def change(self) -> Fraction | None:
        """The candidate's share of passed checks less the baseline's, if both have one."""
        ours, theirs = self.candidate.share, self.baseline.share
        return None if ours is None or theirs is None else ours - theirs

    @property
    def checks(self) -> list[tuple[Check, list[bool], list[bool]]]:
        """Each check, with the candidate's marks and the baseline's."""
        return list(
            zip(self.case.checks, self.candidate.by_check, self.baseline.by_check, strict=True)
        )

    @property
    def unchecked(self) -> list[Check]:
        """The checks that were decided for none of the candidate's runs, though some ended well."""
        if all(run.error for run in self.candidate.runs.values()):
            return []
        return [check for check, ours, _ in self.checks if not ours]

    def as_json(self) -> dict[str, Any]:
        unchecked = self.unchecked
        checks = [
            {
                "text": check.text,
                "candidate": ours,
                "baseline": theirs,
                "unchecked": check in unchecked,
            }
            for check, ours, theirs in self.checks
        ]
        return {
            "id": self.case.id,
            "prompt": self.case.prompt,
            "change": None if self.change is None else float(self.change),
            "candidate": self.candidate.as_json(),
            "baseline": self.baseline.as_json(),
            "checks": checks,
        }


class Totals(NamedTuple):
    """One side's runs of every case."""

    pass_rate: PassRate | None
    passed: int
    checks: int
    runs: int
    errors: int
    tokens: float | None
    """The mean of a run, like `seconds`."""
    seconds: float | None

    def as_json(self) -> dict[str, Any]:
        rate = self.pass_rate
        return self._asdict() | {
            "pass_rate": rate and rate.rate,
            "interval": rate and [rate.low, rate.high],
        }


def mark(plan: Plan) -> list[CaseResult]:
    """Decide the checks of every case whose runs are made."""
    return [_mark_pair(plan, pair) for pair in plan.answers]


def totals(side: Sequence[Marks]) -> Totals:
    made = [run for marks in side for run in marks.runs.values()]
    sound = [run for run in made if not run.error]
    passed, checks = sum(one.passed for one in side), sum(one.decided for one in side)
    cases = sum(1 for one in side if one.decided)
    tokens = [run.tokens for run in sound if run.tokens is not None]
    return Totals(
        pass_rate=paired.pass_rate(passed, checks, cases) if checks else None,
        passed=passed,
        checks=checks,
        runs=len(made),
        errors=len(made) - len(sound),
        tokens=round(fmean(tokens)) if tokens else None,
        seconds=round(fmean(run.milliseconds for run in sound) / 1000, 3) if sound else None,
    )


def runs_as_json(made: Mapping[Path, Run]) -> list[dict[str, Any]]:
    return [
        {"error": run.error, "loads": run.loads, "transcript": _transcript(folder, run)}
        for folder, run in made.items()
    ]


def _transcript(folder: Path, run: Run) -> str | None:
    """Return the path of a run's transcript, or None if the run was never started."""
    return None if run.files is None else str(folder / runs.TRANSCRIPT)


def _mark_pair(plan: Plan, pair: Pair) -> CaseResult:
    """Mark both sides of a case. A check counts for both of them, or for neither."""
    case = pair.case
    ours = Marks(plan.runs_in(pair.candidate), [])
    theirs = Marks(plan.runs_in(pair.baseline), [])
    for check in case.checks:
        both: list[list[bool]] = [[], []]
        try:
            if plan.settings.judge or not check.is_prose:
                both = [_decide(case, check, side) for side in (ours, theirs)]
        except Undecided as cause:
            events.warn(f"in case {case.id}, the check {check.text!r} is left unchecked: {cause}")
        ours.by_check.append(both[0])
        theirs.by_check.append(both[1])
    return CaseResult(case, ours, theirs)


def _decide(case: Case, check: Check, side: Marks) -> list[bool]:
    """Return whether a check passed, in each run that ended well."""
    sound = [run for run in side.runs.values() if not run.error]
    if check.is_prose:
        return [run.grades[case.prose.index(check.text)].passed for run in sound]
    return [check.passes(run.answer, run.files or {}) for run in sound]
