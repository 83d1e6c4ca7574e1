"""Telling whoever installs a skill that an agent will miss it, or that it cannot work alone."""

from collections import defaultdict
from collections.abc import Iterable

from skillsync.skill.checks import loading
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver.gaps import Gaps
from skillsync.workspace.driver.job import Job, Report
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.state.targets import Target

_HINT = "`skillsync status` lists them all, and `skillsync validate` tells an author the fix."


def point_out(arriving: Iterable[Step], job: Job, report: Report) -> None:
    """Add the misses and the gaps of the revisions that are about to be written to the report."""
    targets: dict[Pin, list[Target]] = defaultdict(list)
    for step in arriving:
        assert step.wanted is not None
        targets[step.wanted].append(step.target)
    named, gaps = [], Gaps(job, report)
    for pin, own_targets in targets.items():
        inspected = job.fetcher.prefetch(pin)
        gaps.add(pin, inspected, own_targets)
        for target in (target for target in own_targets if target.readers):
            found = loading.among(inspected.misses, target.readers)
            report.misses[target, pin.name] = found
            named += [(pin.name, miss) for miss in found]
    report.problems += [Problem("*", error, fails=False) for error in gaps.warnings()]
    lines = list(loading.summarize(named))
    for line in lines:
        error = Error(line, _HINT if line == lines[-1] else "")
        report.problems.append(Problem("*", error, fails=False))
