"""Refusing a commit whose date would shorten or lengthen a roll-out."""

from collections.abc import Iterable

from skillsync.git.objects import Commit
from skillsync.registry.rollouts.rules import Rollouts
from skillsync.support import clock

_LEAST_SLACK, _MOST_SLACK = 30, 900


def reason_false(
    commit: Commit, places: Iterable[str], rollouts: Rollouts, now: float
) -> str | None:
    """Return why a commit that changes the skills at `places` may not reach the branch now.

    Clocks differ and pushes take time, so its date may be out by a twentieth of the delay.
    """
    delays = [rule.seconds for rule in map(rollouts.stages_at, places) if rule]
    if not delays:
        return None
    slack = min(max(min(delays) // 20, _LEAST_SLACK), _MOST_SLACK)
    if abs(commit.committed - now) <= slack:
        return None
    return (
        f"its commit date is {clock.format_time(commit.committed)}, but it is now "
        f"{clock.format_time(now)}, and its roll-out would count from that date; check your clock, "
        "and renew the date with `git rebase --force-rebase` before you push"
    )
