"""Which results of evals are shown for a skill, and in what words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skillsync.registry.evals import records, sharing, store
from skillsync.registry.evals.result import EvalResult, PassRate
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import events, words
from skillsync.support.errors import Error

_VERDICTS = {
    "better": "better than",
    "no difference": "no difference from",
    "worse": "worse than",
    "unknown": "unknown against",
}


class Claim(NamedTuple):
    """A result as it bears on one revision. Nothing has checked it but its runner."""

    skill: str
    """The skill's present name."""
    result: EvalResult
    stale: bool
    """Whether it is for other content."""
    label: str | None
    """That of the revision that was run, if it was published."""
    baseline_label: str | None

    @property
    def headline(self) -> str:
        tree = self.result.baseline_tree
        if tree == self.result.tree:
            return "run against itself"
        return f"{_VERDICTS[self.result.verdict]} {_content(self.baseline_label, tree)}"

    @property
    def details(self) -> str:
        """The figures, what weakens them, and whose claim they are, in whole sentences."""
        one = self.result
        start = f"That was {_content(self.label, one.tree)}, which" if self.stale else "It"
        cases = f"{words.count(one.cases, 'case')} of {words.count(one.runs, 'run')} each"
        figures = f"{start} was tried in {cases}."
        if one.candidate:
            rates = f"{_rate(one.candidate)} of checks against {_rate(one.baseline)}"
            figures = f"{start} passed {rates}, in {cases}."
        doubts = ", ".join(_doubts(one))
        setup = f"{one.agent} and {one.model or 'an unnamed model'}"
        setup += f", judged by {one.judge}" if one.judge else ""
        runner = f"Claimed by {one.run_by}" if one.run_by else "Not shared: run by you"
        origin = f"{runner} on {one.date[:10]}, with {setup}."
        return " ".join(filter(None, (figures, _loads(one), doubts and f"Note: {doubts}.", origin)))

    def __str__(self) -> str:
        return f"{'stale: ' if self.stale else ''}{self.headline}. {self.details}"

    def as_json(self) -> dict[str, Any]:
        return self.result.as_json() | {
            "skill": self.skill,
            "stale": self.stale,
            "shared": bool(self.result.run_by),
            "label": self.label,
            "baseline_label": self.baseline_label,
        }


def for_user(registry: Registry, *revisions: Revision, proposal: str | None = None) -> list[Claim]:
    """Return what to show the user at this machine, after asking the registry if possible."""
    if not (registry.has_history and revisions):
        return []
    if not registry.offline:
        try:
            store.fetch(registry.source, {n for one in revisions for n in one.names}, proposal)
        except Error as error:
            events.warn(f"the results of evals may be out of date: {error.message}")
    found = []
    for revision in revisions:
        shared = records.parse_all(store.read(registry.source, revision.names))
        found += about(registry, revision, shared + sharing.unshared(registry, revision, shared))
    return found


def about(registry: Registry, revision: Revision, results: list[EvalResult]) -> list[Claim]:
    """Return the results for this content, newest first, or else the skill's newest as stale."""
    if not results:
        return []
    newest_first = sorted(results, key=lambda one: one.date, reverse=True)
    foreign = registry.foreign_trees(revision)
    current = [one for one in newest_first if one.tree == revision.tree]
    current.sort(key=lambda one: one.baseline_tree == one.tree)  # real comparisons come first
    published = reversed(registry.index.revisions(revision.name))
    labels = {one.tree: one.label for one in published if one.tree and one.tree not in foreign}
    others = [one for one in newest_first if one.tree not in foreign]
    others.sort(key=lambda one: one.tree not in labels)  # a revision's before a draft's
    shown = current or others[:1]
    return [
        Claim(
            revision.name, one, not current, *map(labels.get, (one.tree, one.baseline_tree or ""))
        )
        for one in shown
    ]


def _content(label: str | None, tree: str | None) -> str:
    return label or (f"tree {tree[:7]}" if tree else "no skill")


def _rate(side: PassRate | None) -> str:
    if side is None:
        return "an unknown share"
    rate, low, high = map(words.percent, side)
    return f"{rate} ({low} to {high})"


def _loads(result: EvalResult) -> str:
    measures = {"precision": result.precision, "recall": result.recall}.items()
    known = [f"{words.percent(value)} {name}" for name, value in measures if value is not None]
    return f"It loaded with {' and '.join(known)}." if known else ""


def _doubts(result: EvalResult) -> Iterator[str]:
    if result.too_few_cases:
        yield "too few cases to tell"
    if result.errors:
        yield f"{words.count(result.errors, 'run')} ended in an error"
    if result.unchecked:
        yield f"{words.count(result.unchecked, 'check')} unchecked"
    if result.unreadable:
        yield f"{words.count(result.unreadable, 'case')} unreadable"
