"""Keep the daemon under publishes, edits, branch switches, outages and `kill -9`. Linux only.

Exits with 1 if work is lost, a reader sees half a skill, a workspace does not converge, or the
daemon grows. The seed chooses the actions; how they interleave with the daemon is up to timing.
"""

import argparse
import sys

from benchmarks.common.options import basic_parser, positive
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table
from benchmarks.common.sandbox import RunError, restart_as_user
from benchmarks.daemons import soak_checks
from benchmarks.daemons.process import Daemon, Usage
from benchmarks.daemons.reader import Reader
from benchmarks.daemons.soak_actions import SoakActions
from benchmarks.daemons.soak_machine import DROPPED, SoakMachine, soak_machine

# Shares of the time. Growth is judged from the end of the second, once the daemon is warm.
PHASES = ((0.5, True), (0.1, False), (0.2, False), (0.2, False))


def main() -> int:
    options = _parse_options()
    restart_as_user("benchmarks.soak")
    paragraph(machine(options.skillsync))
    try:
        with soak_machine(options.skillsync, options.timeout) as made:
            violations = _soak(made, options)
    except RunError as error:
        paragraph(f"**Failed:** {error}")
        return 1
    table(
        ("Check", "Violations", "Result"),
        (
            [check, f"{len(found):,}", met_or_missed(not found)]
            for check, found in violations.items()
        ),
    )
    for check, found in violations.items():
        if found:
            paragraph(f"**{check}:** {'; '.join(list(dict.fromkeys(found))[:5])}")
    return 1 if any(violations.values()) else 0


def _parse_options() -> argparse.Namespace:
    parser = basic_parser(__doc__)
    parser.add_argument("--minutes", type=positive, default=10, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="(default: %(default)s)")
    return parser.parse_args()


def _soak(made: SoakMachine, options: argparse.Namespace) -> dict[str, list[str]]:
    unconverged: list[str] = []
    usages: dict[str, Usage] = {}
    with (
        Daemon(options.skillsync, made.box, "--interval", "1") as daemon,
        Reader({copy: copy.name != DROPPED for copy in made.wanted()}) as reader,
    ):
        actions, minute = SoakActions(made, daemon, options.seed), 0.0
        for share, kills in PHASES:
            actions.run(share * options.minutes * 60, kills=kills)
            minute += share * options.minutes
            unconverged += soak_checks.unconverged(made)
            if not kills:
                usages[f"{minute:.1f}"] = soak_checks.idle_usage(daemon)
            progress(f"Minute {minute:.1f} of {options.minutes}")

    paragraph(
        f"{options.minutes} minutes with seed {options.seed}, {len(made.branches)} workspaces of "
        f"{len(made.authors)} skills, kills in the first half only. The reader read a skill "
        f"{reader.reads:,} times, {reader.swapped_out:,} of them while it was being swapped out."
    )
    table(("Action", "Times"), ([what, f"{n:,}"] for what, n in sorted(actions.counts.items())))
    table(
        ("Minute", "RSS, MB", "Threads", "Descriptors"),
        (
            [minute, f"{usage.rss_bytes / 1e6:.1f}", str(usage.threads), str(usage.descriptors)]
            for minute, usage in usages.items()
        ),
    )
    first, *_, last = usages.values()
    growth = f"No more threads or descriptors, RSS within {soak_checks.MEMORY_SLACK - 1:.0%}"
    return {
        "No missing, partial or mixed skill is read": reader.faults,
        "Every edit is in a rescue or on disk": soak_checks.lost_edits(made, actions.edits),
        "Every saved file is still there": soak_checks.lost_files(actions.saved),
        "Every workspace converges after each phase": unconverged,
        "`git status` stays clean": soak_checks.dirty(made),
        "The daemon logs no traceback": soak_checks.bugs(made),
        growth: soak_checks.growth(first, last),
    }


if __name__ == "__main__":
    sys.exit(main())
