"""Showing what publish, revert and unpublish did."""

from skillsync.cli import output
from skillsync.registry.publish import Outcome, Result

_SENTENCES = {
    "created": ("Published {} to {}", "Would publish {} to {}"),
    "updated": ("Published {} to {}", "Would publish {} to {}"),
    "unchanged": ("Unchanged: {} is already in {}",) * 2,
    "reverted": ("Reverted: published {} to {}", "Would revert: publish {} to {}"),
    "unpublished": ("Unpublished {} from {}", "Would unpublish {} from {}"),
}


def show(result: Result, as_json: bool, dry_run: bool) -> int:
    return show_all([result], as_json, dry_run)


def show_all(results: list[Result], as_json: bool, dry_run: bool) -> int:
    """Returns the exit code."""
    outcomes = [(one, result.registry.name) for result in results for one in result.outcomes]
    if as_json:
        output.as_json([outcome.as_json(name) for outcome, name in outcomes])
    else:
        for outcome, name in outcomes:
            output.line(_sentence(outcome, name, dry_run))
    return max(map(show_skipped, results), default=0)


def show_skipped(result: Result) -> int:
    for error in result.skipped:
        output.error(f"not published: {error.message}", error.hint)
    return 1 if result.skipped else 0


def _sentence(outcome: Outcome, registry: str, dry_run: bool) -> str:
    skill = outcome.revision
    where = f"{registry} ({skill.location or '.'})"
    sentence = _SENTENCES[outcome.action][dry_run].format(f"{skill.name} {skill.label}", where)
    return f"{sentence}, replayed from the first request" if outcome.replayed else sentence
