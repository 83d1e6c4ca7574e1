"""An eval from start to end: find the sides, plan the runs, ask, run, and keep the result."""

from typing import Any, NamedTuple

from skillsync.evals import cases, runner, runs, sides
from skillsync.evals.cases import Suite
from skillsync.evals.plan import Plan, Settings, Skills
from skillsync.evals.report import Report
from skillsync.evals.sides import Side, Sides
from skillsync.registry import cache
from skillsync.registry.evals import sharing
from skillsync.support import events, locks, words
from skillsync.support.errors import Error
from skillsync.workspace.browse.browse import Scope


class Evaluation(NamedTuple):
    """All that an eval needs from folders and registries, read before anything is run."""

    suite: Suite
    candidate: Side
    baseline: Side | None
    neighbours: Skills
    is_shared_by_default: bool

    @property
    def title(self) -> str:
        return (
            f"{self.candidate.label} against {self.baseline.label if self.baseline else 'no skill'}"
        )

    def plan(self, settings: Settings) -> Plan:
        return Plan(self.suite, self.candidate, self.baseline, self.neighbours, settings)


@cache.self_mending
def prepare(scope: Scope, typed: str, against: str | None, collection: str | None) -> Evaluation:
    """Read both sides and the candidate's cases."""
    finder = Sides(scope)
    candidate = finder.find(typed)
    suite = cases.read(candidate.name, candidate.files)
    for one in suite.unreadable:
        events.warn(str(one))
    if suite.unreadable and not suite.cases:
        raise Error(f"no case of {candidate.label} can be read", "Mend those named above.")
    if not suite.cases:
        raise Error(
            f"{candidate.label} has no case to run",
            'Write cases in its evals/evals.json, as in {"evals": [{"prompt": "...", '
            '"assertions": ["..."]}]}.',
        )
    if collection and not suite.triggers:
        events.warn("--collection has no effect, since no case says whether the skill should load")
    baseline = finder.baseline(candidate, against)
    if baseline:
        _warn_of_lost_cases(suite, baseline)
    registry = candidate.registry
    others = sides.neighbours(registry, collection) if suite.triggers else {}
    for name in (candidate.name, baseline.name if baseline else ""):
        others.pop(name, None)
    can_share = (
        registry.has_history and not registry.offline and finder.pool.trusts(registry.source)
    )
    return Evaluation(suite, candidate, baseline, others, can_share and candidate.is_in_registry)


def forecast(evaluation: Evaluation, settings: Settings) -> tuple[dict[str, Any], str]:
    """Return how many runs an eval would make, as facts and as a sentence."""
    plan = evaluation.plan(settings)
    facts = {
        "name": evaluation.candidate.name,
        "runs": len(plan.to_run),
        "reused": len(plan.runs),
        "judge_calls": len(plan.to_judge),
        "identical": plan.is_identical,
    }
    return facts, _cost(evaluation, plan)


def run(evaluation: Evaluation, settings: Settings, *, consent: bool) -> Report:
    """Make the runs, once the user agrees or has given `consent`, and report on them."""
    suite, candidate, baseline, others, _ = evaluation
    lock = locks.path_for(runs.folder_of(candidate.name))
    with locks.holding(lock, f"the evals of {candidate.name}"):
        plan = evaluation.plan(settings)
        _complete(evaluation, plan, consent)
        if plan.drop_runs_of_other_models():
            events.note("The baseline's earlier runs were made with another model")
            _complete(evaluation, plan, consent)
        report = Report(suite, candidate, baseline, plan, len(others))
        if not report.has_too_many_errors:
            plan.finish()
    return report


def share(evaluation: Evaluation, report: Report, wanted: bool | None) -> None:
    """Push the result if that is `wanted`.

    With None, do so if the registry holds the candidate, and keep the result for when it does.
    A failure is then only a warning.
    """
    if wanted is False or not report.has_result:
        return
    result, registry = report.as_result(), evaluation.candidate.registry
    is_due = wanted or evaluation.is_shared_by_default
    try:
        sharing.keep(result)
        if is_due:
            sharing.share(registry, result)
    except Error as error:
        if wanted:
            raise
        events.warn(f"the result stays on this machine: {error}")
        return
    if is_due:
        report.is_shared = True
        events.note(f"Shared the result with {registry.name}, without the transcripts")
    elif not evaluation.candidate.is_in_registry:
        events.note("The result will be shared if you publish or propose this content unchanged")


def _complete(evaluation: Evaluation, plan: Plan, consent: bool) -> None:
    events.note(_cost(evaluation, plan))
    question = "That costs money, and may run the skill's code. Go on?"
    if plan.unfinished and not (consent or events.agrees(question)):
        raise Error(
            "nothing was run, since an eval costs money and may run the skill's code",
            "" if events.listener().interactive else "Pass --yes to go on without being asked.",
        )
    plan.begin()
    try:
        runner.complete(plan)
    except KeyboardInterrupt:
        events.note(f"The finished runs are kept. Run {plan.settings.resuming} to carry on.")
        raise


def _cost(evaluation: Evaluation, plan: Plan) -> str:
    agent, judge = plan.settings.agent, plan.settings.judge
    new_runs = words.count(len(plan.to_run), "run")
    cost = f"To compare {evaluation.title}, {agent.name} will make {new_runs}"
    if judge and plan.to_judge:
        cost += f", and {judge.name} will judge {words.count(len(plan.to_judge), 'answer')}"
    if plan.runs:
        cost += f", reusing {words.count(len(plan.runs), 'earlier run')}"
    if not judge and any(case.prose for case in evaluation.suite.cases):
        return f"{cost}. With no --judge, the prose checks will stay unchecked."
    return f"{cost}."


def _warn_of_lost_cases(suite: Suite, baseline: Side) -> None:
    """Name the baseline's cases that the candidate no longer has, since those test nothing now."""
    try:
        before = cases.read(baseline.name, baseline.files).cases
    except Error:
        return
    if lost := [case.id for case in before if not any(new.covers(case) for new in suite.cases)]:
        events.warn(
            f"the candidate has dropped or changed {words.agree(lost, 'the case', 'the cases')} "
            f"{words.some(lost)} of {baseline.label}, and only its own cases are run"
        )
