"""Simulate a company's daemons against one Git host, and compare their rates with GitHub's.

Exits with 1 if, with `machines` set, they ever pass those rates, with roll-outs or without.
"""

import argparse
import math
import sys
from dataclasses import replace
from statistics import median

from benchmarks.common.options import positive
from benchmarks.common.report import paragraph, progress, table
from benchmarks.fleets.host import PUSHES_A_MINUTE, READS_A_SECOND
from benchmarks.fleets.rollouts import DELAY, FIRST_GROUP, RolloutFleet
from benchmarks.fleets.simulation import Fleet, Scenario

HOUR = 3600
HEADER = (
    "Fleet",
    "Reads a second: mean (busiest 10 s)",
    "Pushes a minute: mean (busiest)",
    "Reads refused",
    "Seconds for a yank: median (slowest)",
    "Machines that shared counts",
)
ROLLOUT_HEADER = (
    "Change",
    *HEADER[1:3],
    "Minutes until copies move: median (slowest)",
    "Minutes until the first group or the holders have reported",
    "Machines that reported",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=positive, default=1000)
    parser.add_argument("--hours", type=positive, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    size, seconds = options.machines, options.hours * HOUR
    stated = Scenario(size, seconds, is_stated=True, enforced=False)
    unstated = replace(stated, is_stated=False)
    limited = replace(unstated, enforced=True, shares=False)
    cases = (
        ("`machines` set; from the first second", stated, 0),
        ("Not set, the host answers 429, no outcomes; after 1 h", limited, min(HOUR, seconds // 2)),
        ("Not set, the host never refuses; last quarter", unstated, seconds * 3 // 4),
        ("Baseline: `--interval 30`; for 1 h", replace(unstated, seconds=HOUR, interval=30), 0),
    )
    rows, fleets = [], []
    for name, scenario, start in cases:
        progress(name)
        fleets.append(Fleet(scenario).run(options.seed))
        rows.append((name, *_figures(fleets[-1], start)))
    paragraph(
        f"{size} machines for {options.hours} simulated hours. GitHub recommends at most "
        f"{READS_A_SECOND} reads a second and {PUSHES_A_MINUTE} pushes a minute."
    )
    table(HEADER, rows)
    rollouts = {
        "A publish": RolloutFleet(stated),
        f"A yank, from {FIRST_GROUP} machines": RolloutFleet(stated, holders=FIRST_GROUP),
        "A yank, from every machine": RolloutFleet(stated, holders=size),
    }
    rows = []
    for name, one in rollouts.items():
        progress(name)
        rows.append((name, *_figures(one.run(options.seed), 0)[:2], *_rollout_figures(one)))
    paragraph(f"The same, with `machines` set, a delay of {DELAY} s and an inventory.")
    table(ROLLOUT_HEADER, rows)
    hosts = [one.host for one in (fleets[0], *rollouts.values())]
    return int(any(one.peak(0) > one.most for host in hosts for one in (host.reads, host.pushes)))


def _rollout_figures(fleet: RolloutFleet) -> tuple[str, ...]:
    """Return how long copies took to move, and how long the reports that were awaited took."""
    awaited = range(fleet.holders or FIRST_GROUP)
    reported = [fleet.reported.get(number, math.inf) for number in awaited]
    moved = [fleet.moved.get(n, math.inf) for n in range(fleet.holders or fleet.scenario.machines)]
    spans = (f"{median(one) / 60:.0f} ({max(one) / 60:.0f})" for one in (moved, reported))
    return *spans, str(len(fleet.reported))


def _figures(fleet: Fleet, start: int) -> tuple[str, ...]:
    reads, pushes, end = fleet.host.reads, fleet.host.pushes, fleet.scenario.seconds
    delays = [delay for pushed, delay in fleet.delays if pushed >= start]
    return (
        f"{reads.count(start, end) / (end - start):.1f} ({reads.peak(start) / reads.window:.1f})",
        f"{pushes.count(start, end) / (end - start) * 60:.1f} ({pushes.peak(start)})",
        f"{reads.share_refused(start):.1%}",
        f"{median(delays):.0f} ({max(delays):.0f})" if delays else "none arrived",
        str(len(fleet.shared)),
    )


if __name__ == "__main__":
    sys.exit(main())
