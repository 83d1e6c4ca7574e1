"""Measure reading, memory and downloads on a registry with many skills and a long history.

Exits with 1 if a command fails or gives a wrong answer.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.common.git_server import serve
from benchmarks.common.options import add_round_trip, common_parser, registry_folder
from benchmarks.common.report import machine, megabytes, met_or_missed, paragraph, progress, table
from benchmarks.common.sandbox import Run, RunError, sandbox
from benchmarks.large_registry.first_indexing import (
    FirstIndexing,
    clone,
    compare_layouts,
    index_again,
)
from benchmarks.large_registry.frozen_install import compare_downloads
from benchmarks.large_registry.log_and_show import compare_warm, first_use
from benchmarks.registries.history import SAMPLE_REVISIONS, RegistrySize, generate
from benchmarks.registries.repository import build

SMALL = RegistrySize(skills=20, commits=40, files_each=2, bytes_each=4000)
LAYOUTS = {"folders": 100, "flat": 0}
MEMORY_TARGET = 300_000_000


def main() -> int:
    options = parse_options(__doc__, over_http=True)
    paragraph(machine(options.skillsync))
    paragraph(
        f"Warm times are seconds: median (fastest to slowest) of {options.rounds} interleaved "
        f"rounds. The small registry has {SMALL.skills} skills, and the skill that is read has "
        f"{SAMPLE_REVISIONS} revisions in both. Memory is the peak RSS of the largest process, "
        "Git included. Filters are the server's `uploadpack.allowFilter`, on unless stated."
    )
    measured = {}
    big = replace(SMALL, skills=options.skills, commits=2 * options.skills)
    with registry_folder(options.registries) as store:
        for layout in options.layouts:
            try:
                measured[layout] = _measure(replace(big, folders=LAYOUTS[layout]), store, options)
            except RunError as error:
                paragraph(f"**Failed:** {error}")
    if measured.keys() == LAYOUTS.keys():
        paragraph("### First indexing")
        compare_layouts(measured["folders"], measured["flat"])
    return 0 if measured.keys() == set(options.layouts) else 1


def parse_options(description: str | None, *, over_http: bool = False) -> argparse.Namespace:
    parser = common_parser(description, rounds=15)
    if over_http:
        add_round_trip(parser)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument(
        "--skills",
        type=int,
        default=10_000,
        help="skills in the big registry, which gets twice as many commits (default: %(default)s)",
    )
    options = parser.parse_args()
    if options.skills < SMALL.skills:
        parser.error(f"--skills must be at least {SMALL.skills}")
    return options


def _measure(size: RegistrySize, store: Path, options: argparse.Namespace) -> FirstIndexing:
    progress("Building the registries")
    history = generate(size)
    layout = f"{size.folders} folders" if size.folders else "one folder"
    paragraph(f"### {history.summary()}, in {layout}")
    with (
        serve(build(generate(SMALL), store), options.round_trip) as small_server,
        serve(build(history, store), options.round_trip) as server,
        sandbox(options.timeout) as small,
        sandbox(options.timeout) as big,
    ):
        progress("Indexing")
        first_use(options.skillsync, small, small_server.url)
        runs = first_use(options.skillsync, big, server.url)
        seconds = sum(run.seconds for run in runs.values())
        paragraph(f"Fetching and first indexing ({', '.join(runs)}): {seconds:.1f} s in all.")
        runs["indexing alone"] = alone = index_again(options.skillsync, big)
        cloned = clone(server.url, options.timeout)
        runs |= compare_warm(options.skillsync, small, big, options.rounds)
        progress("Measuring downloads")
        runs |= compare_downloads(options.skillsync, big, server, history.skills, options.timeout)
    table(
        ("Command", "Seconds, one run", "Peak MB", "Target", "Result"),
        ([label, *_cost(run)] for label, run in runs.items()),
    )
    return FirstIndexing(seconds, alone.seconds, cloned.seconds)


def _cost(run: Run) -> list[str]:
    target, met = f"under {megabytes(MEMORY_TARGET)}", run.peak_bytes < MEMORY_TARGET
    return [f"{run.seconds:.2f}", megabytes(run.peak_bytes), target, met_or_missed(met)]


if __name__ == "__main__":
    sys.exit(main())
