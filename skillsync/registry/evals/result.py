"""The summary of one eval, which holds figures and no prompt, answer or transcript."""

from typing import Literal, NamedTuple

Verdict = Literal["better", "no difference", "worse", "unknown"]


class PassRate(NamedTuple):
    """The share of checks that one side passed, with its 95% interval."""

    rate: float
    low: float
    high: float


class EvalResult(NamedTuple):
    name: str
    tree: str
    """The candidate's tree id."""
    baseline_tree: str | None
    """None if the baseline was no skill."""
    agent: str
    model: str | None
    judge: str | None
    run_by: str
    """`Name <email>`, or "" until it is known who shares it."""
    date: str
    verdict: Verdict
    too_few_cases: bool
    candidate: PassRate | None
    """None if no check was decided."""
    baseline: PassRate | None
    cases: int
    runs: int
    """How many times each case was run on each side."""
    errors: int
    """How many runs ended in an error."""
    unchecked: int
    """How many checks could not be decided, for want of a judge."""
    unreadable: int
    """How many cases could not be read."""
    precision: float | None
    """Of the candidate's loads, if the eval tested them."""
    recall: float | None
