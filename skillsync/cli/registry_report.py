"""Showing what publish, revert and unpublish did."""

from collections.abc import Iterable

from skillsync.cli import output
from skillsync.git.forge import Review
from skillsync.registry.publish.types import PublishOutcome, PublishResult
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision

_SENTENCES = {
    "created": ("Published {} to {}", "Would publish {} to {}"),
    "updated": ("Published {} to {}", "Would publish {} to {}"),
    "unchanged": ("Unchanged: {} is already in {}",) * 2,
    "reverted": ("Reverted: published {} to {}", "Would revert: publish {} to {}"),
    "unpublished": ("Unpublished {} from {}", "Would unpublish {} from {}"),
}


def show(results: list[PublishResult], as_json: bool, dry_run: bool) -> int:
    """Print the results, and return the exit code."""
    outcomes = [(one, result) for result in results for one in result.outcomes]
    if as_json:
        output.as_json([_as_json(outcome, result) for outcome, result in outcomes])
    else:
        for outcome, result in outcomes:
            output.line(_sentence(outcome, result, dry_run))
        for result in results:
            show_review(result.review, dry_run)
    for result in (one for one in results if not (dry_run or one.review)):
        made = (one for one in result.outcomes if one.action not in ("unchanged", "unpublished"))
        show_stages(result.registry, (one.revision for one in made))
    return max(map(show_skipped, results), default=0)


def show_skipped(result: PublishResult) -> int:
    for error in result.skipped:
        output.error(f"not published: {error.message}", error.hint)
    return 1 if result.skipped else 0


def show_review(review: Review | None, dry_run: bool) -> None:
    if review is None or dry_run:
        return
    if review.url:
        output.line(f"{'Review it' if review.is_open else 'Open its pull request'} at {review.url}")
    else:
        output.line(f"It is on the branch {review.branch}: `skillsync proposals show {review.id}`")


def review_json(review: Review | None) -> dict[str, object]:
    return {"proposal": review and review.as_json()}


def show_stages(registry: Registry, made: Iterable[Revision]) -> None:
    """Say which new revisions will not reach everyone at once, and which follow a halted one."""
    if not registry.rollouts.has_stages:
        return
    from skillsync.registry.rollouts import leftovers  # most registries have no rule
    from skillsync.workspace.browse import browse

    stages = browse.stages(registry)
    for revision in made:
        title = f"{revision.name} {revision.label}"
        if reason := stages.of(revision).reason:
            output.aside(f"{title} {reason}")
        if base := leftovers.halted_base(registry, stages, revision):
            output.warning(
                f"{title} follows {base.label}, which {stages.of(base).reason}. Whatever is left "
                f"of that change will now be rolled out; to stop that, run "
                f"`skillsync rollout {revision.name}@{revision.label} --halt`"
            )


def _as_json(outcome: PublishOutcome, result: PublishResult) -> dict[str, object]:
    review = None if outcome.action == "unchanged" else result.review
    return outcome.as_json(result.registry) | review_json(review)


def _sentence(outcome: PublishOutcome, result: PublishResult, dry_run: bool) -> str:
    skill = outcome.revision
    where = f"{result.registry.name} ({skill.location or '.'})"
    if result.review and outcome.action != "unchanged":
        what = "unpublishing" if outcome.action == "unpublished" else "a revision of"
        return f"{'Would propose' if dry_run else 'Proposed'} {what} {skill.name} in {where}"
    sentence = _SENTENCES[outcome.action][dry_run].format(f"{skill.name} {skill.label}", where)
    return f"{sentence}, replayed from the first request" if outcome.replayed else sentence
