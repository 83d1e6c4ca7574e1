"""The words for what an eval found."""

from collections.abc import Sequence
from fractions import Fraction

from skillsync.cli import output
from skillsync.evals import runs
from skillsync.evals.answers import CaseResult, Totals
from skillsync.evals.loading import Accuracy, QueryResult
from skillsync.evals.report import Report
from skillsync.support import words

_COLOURS = {"better": "green", "worse": "red", "unknown": "yellow"}
_LONGEST_TEXT = 90


def show(title: str, report: Report) -> None:
    model = f" ({report.model})" if report.model else ""
    output.line(output.one_line(f"{title}, with {report.agent}{model}"), bold=True)
    if report.cases:
        _answers(report)
    if report.queries:
        _loading(report)
    output.line()
    for remark in _remarks(report):
        output.line(output.one_line(remark))
    output.line(f"Transcripts: {output.path(runs.folder_of(report.candidate.name))}")
    output.line(
        f"Verdict: {report.verdict}. {report.reason}", bold=True, fg=_COLOURS.get(report.verdict)
    )


def _answers(report: Report) -> None:
    output.line()
    header = ("SIDE", "PASS RATE", "95% INTERVAL", "CHECKS", "ERRORS", "TOKENS A RUN", "TIME A RUN")
    sides = {"candidate": report.candidate_totals, "baseline": report.baseline_totals}
    output.table(header, [(side, *_figures(totals)) for side, totals in sides.items()])
    for heading, cases in (
        ("Worse", [one for one in report.cases if (one.change or 0) < 0]),
        ("Better", [one for one in report.cases if (one.change or 0) > 0]),
        (
            "Failing on both sides",
            [one for one in report.cases if one.change == 0 and one.candidate.share != 1],
        ),
    ):
        if cases:
            output.line(f"\n{heading}:")
        for one in cases:
            _case(one)


def _figures(totals: Totals) -> tuple[str | None, ...]:
    rate = totals.pass_rate
    return (
        _percent(rate and rate.rate),
        rate and f"{_percent(rate.low)} to {_percent(rate.high)}",
        f"{totals.passed:,} of {totals.checks:,}",
        f"{totals.errors:,} of {totals.runs:,} runs" if totals.errors else None,
        None if totals.tokens is None else f"{totals.tokens:,.0f}",
        None if totals.seconds is None else f"{totals.seconds:.1f} s",
    )


def _case(result: CaseResult) -> None:
    """Print a case, the checks that changed or fail, and a transcript of the candidate's."""
    shares = f"{_percent(result.baseline.share)} -> {_percent(result.candidate.share)}"
    output.line(f"  case {_short(result.case.id)}, {shares}: {_short(result.case.prompt)}")
    for check, ours, theirs in result.checks:
        if ours and not (all(ours) and all(theirs)):
            output.line(f"    {_passes(theirs)} -> {_passes(ours)}  {_short(check.text)}")
    output.line(f"    {output.path(next(iter(result.candidate.runs)).parent)}", dim=True)


def _loading(report: Report) -> None:
    if all(one.candidate.share is None for one in report.queries):
        return
    output.line(f"\nLoading, beside {words.count(report.neighbours, 'other skill')}:")
    sides = {"candidate": report.candidate_loading}
    if report.baseline:
        sides["baseline"] = report.baseline_loading
    rows = [(side, *_accuracy(one)) for side, one in sides.items()]
    output.table(("SIDE", "PRECISION", "RECALL", "LOST TO"), rows)
    wrong = [q for q in report.queries if q.candidate.triggers not in (None, q.case.should_load)]
    if wrong:
        output.line("\nThe candidate's mistakes:")
    for one in wrong:
        output.line(f"  {_mistake(one)}: {_short(one.case.prompt)}")


def _accuracy(one: Accuracy) -> tuple[str, str, str]:
    winners = (f"{name} ({words.count(times, 'run')})" for name, times in one.winners.items())
    return _percent(one.precision), _percent(one.recall), words.some(winners, 3)


def _mistake(query: QueryResult) -> str:
    if not query.case.should_load:
        return "Loaded when it should not"
    winners = query.candidate.winners.most_common(1)
    return f"Lost to {_short(winners[0][0])}" if winners else "Not loaded when it should"


def _remarks(report: Report) -> list[str]:
    remarks = [f"Not read: {one}" for one in report.unreadable]
    if report.unchecked:
        has_prose = report.unchecked > report.undecided
        advice = " Prose checks need --judge or --judge-command." if has_prose else ""
        remarks.append(f"Unchecked: {words.count(report.unchecked, 'check')}.{advice}")
    if report.unchecked_queries:
        remarks.append(
            f"Unchecked: {words.count(report.unchecked_queries, 'case')} of loading. A command "
            "reports its loads by always writing the file $SKILLSYNC_EVAL_LOADS, one name a line."
        )
    unpaired = [one.case.id for one in report.cases if one.change is None and not one.unchecked]
    if unpaired:
        cases = f"{words.agree(unpaired, 'case', 'cases')} {words.some(unpaired)}"
        remarks.append(f"Not compared, for errors: {cases}.")
    if report.refusals:
        refused = words.count(report.refusals, "tool call")
        remarks.append(
            f"The agent's own permission checks refused {refused}. If the cases need those, allow "
            "them with --agent-arg."
        )
    return remarks


def _passes(marks: Sequence[bool]) -> str:
    return f"{sum(marks)}/{len(marks)}"


def _percent(share: float | Fraction | None) -> str:
    return "-" if share is None else words.percent(float(share))


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[: _LONGEST_TEXT - 3]}..."
