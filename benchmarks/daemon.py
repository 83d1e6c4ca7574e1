"""Time how soon the daemon delivers a publish and undoes an edit, and its idle cost. Linux only.

Exits with 1 if a command fails or a copy is never updated or repaired.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from benchmarks.common.git_server import serve
from benchmarks.common.options import add_count, add_round_trip, basic_parser
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table
from benchmarks.common.sandbox import RunError, restart_as_user, sandbox
from benchmarks.daemons import idle
from benchmarks.daemons.latency import SKILLS, Workspaces, by_daemon, by_hand
from benchmarks.daemons.process import Daemon
from benchmarks.daemons.publisher import Publisher

HEADER = ("Registry", "Change", "Workspaces", "Daemon", "By hand", "Ratio", "Target", "Result")
PUBLISH_TARGET = 1.0
EDIT_TARGET = 0.5
MANY_WORKSPACES_TARGET = 0.5
"""For a local publish to reach the last of many workspaces, ÷ `sync --all`."""


def main() -> int:
    options = _parse_options()
    restart_as_user("benchmarks.daemon")
    paragraph(machine(options.skillsync))
    paragraph(
        f"Seconds: median (worst) of {options.rounds} rounds, from the exit of `publish`, or from "
        f"the edit, until the last copy is right. A workspace has {len(SKILLS)} skills. The remote "
        f"registry is on loopback, polled every {options.interval} s. By hand is the run time of "
        "`skillsync sync`, with `--all` for a publish to many workspaces, and no daemon. The "
        "ratio is of the medians; the target applies to the worst."
    )
    latencies, costs = [], []
    try:
        for kind in ("local", "remote"):
            with _workspaces(kind, options) as installed:
                for count in sorted({1, options.workspaces}):
                    progress(f"A {kind} registry, workspaces: {count}")
                    installed.grow(count)
                    latencies += _latencies(kind, installed, options)
                progress("Idling")
                costs += [[kind, *row] for row in idle.measure(installed, options.idle)]
    except RunError as error:
        paragraph(f"**Failed:** {error}")
        return 1
    table(HEADER, latencies)
    paragraph(f"Idle, with {options.workspaces} workspaces:")
    table(idle.HEADER, costs)
    return 0


def _parse_options() -> argparse.Namespace:
    parser = basic_parser(__doc__)
    add_round_trip(parser)
    add_count(parser, "--rounds", 10, "timed rounds")
    add_count(parser, "--workspaces", 50, "workspaces on the busy machine")
    add_count(parser, "--interval", 3, "seconds between polls while latency is timed")
    add_count(parser, "--idle", 120, "seconds to idle, at the daemon's default interval")
    return parser.parse_args()


@contextmanager
def _workspaces(kind: str, options: argparse.Namespace) -> Iterator[Workspaces]:
    with sandbox(options.timeout) as box, sandbox(options.timeout) as elsewhere:
        publisher = Publisher(options.skillsync, elsewhere, "skills", SKILLS)
        with serve(publisher.repository, options.round_trip) as server:
            url = server.url if kind == "remote" else str(publisher.repository)
            box.call(str(options.skillsync), "registry", "add", "team", url)
            yield Workspaces(str(options.skillsync), box, publisher, url, [])


def _latencies(kind: str, installed: Workspaces, options: argparse.Namespace) -> list[list[str]]:
    count, rounds = len(installed.workspaces), options.rounds
    wait = options.interval if kind == "remote" else 0
    # A local registry keeps the long default interval, so only watching can meet its target.
    arguments = ("--interval", str(wait)) if wait else ()
    with Daemon(options.skillsync, installed.box, *arguments) as daemon:
        daemon.settle()
        published = by_daemon(installed.publish, rounds, wait)
        undone = by_daemon(installed.edit, rounds, 0)
    synced = by_hand(installed, installed.publish, rounds, everywhere=count > 1)
    repaired = by_hand(installed, installed.edit, rounds, everywhere=False)
    share = MANY_WORKSPACES_TARGET if kind == "local" and count > 1 else None
    return [
        [kind, "Publish", str(count), *_judge(published, synced, wait + PUBLISH_TARGET, share)],
        [kind, "Edit", str(count), *_judge(undone, repaired, EDIT_TARGET)],
    ]


def _judge(
    seconds: list[float], baseline: list[float], target: float, share: float | None = None
) -> list[str]:
    ratio = median(seconds) / median(baseline)
    return [
        *(f"{median(one):.3f} ({max(one):.3f})" for one in (seconds, baseline)),
        f"{ratio:.2f}",
        f"under {target:g}" + (f", and a ratio of {share}" if share else ""),
        met_or_missed(max(seconds) < target and (share is None or ratio <= share)),
    ]


if __name__ == "__main__":
    sys.exit(main())
