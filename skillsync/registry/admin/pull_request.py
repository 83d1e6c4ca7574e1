"""Judging a pull request, in a checkout, as what it would be once merged."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.git import borrowed, local
from skillsync.registry.read import history
from skillsync.registry.roles.judge import Judge, Verdict
from skillsync.support import events
from skillsync.support.errors import Error


class CheckResult(NamedTuple):
    verdict: Verdict
    reasons: list[str]
    """Why it is refused."""


def check(base: str, head: str, person: str | None, approvers: Sequence[str]) -> CheckResult:
    git_dir = local.enclosing(Path.cwd())
    old, new = (_commit(ref) for ref in (base, head))
    name = git_dir.parent.name
    with borrowed.objects(git_dir / "objects") as objects:
        before = objects.commit(old).tree
        after = objects.commit(new).tree if local.is_ancestor(old, new) else objects.merge(old, new)
        # A name's last holder and a pinned dependency are in the history, not in the tip.
        judge = Judge(objects, lambda: history.in_memory(objects, old, name), name)
        verdict = judge.weigh(before, after, commits=objects.commits_since([old], new))
        if person is None:
            person = objects.commit(new).author
            events.warn(f"judging as {person}, which is only what the commit claims; pass --as")
    return CheckResult(verdict, verdict.reasons([person, *approvers]))


def _commit(ref: str) -> str:
    found = local.resolve(None, ref)
    if found is None:
        raise Error(f"{ref} is not a commit here", "Fetch it first; in CI, check out all history.")
    return found
