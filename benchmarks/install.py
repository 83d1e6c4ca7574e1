"""Time skillsync beside other installers: a first install, then one with nothing to do.

Exits with 1 if a tool fails or if `skillsync install` writes when it has nothing to do.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.common.git_server import serve
from benchmarks.common.options import common_parser, registry_store
from benchmarks.common.report import machine, paragraph, progress, table, timing, verdict
from benchmarks.installers import peers, tools
from benchmarks.installers.rounds import Result, race
from benchmarks.installers.tools import AGAIN, FIRST, REPEAT, Transport
from benchmarks.registries.history import Shape, invent
from benchmarks.registries.repository import build

SIZES = {
    "small": Shape(skills=20, commits=100, files_each=20, bytes_each=500_000),
    "large": Shape(skills=1000, commits=300, files_each=3, bytes_each=14_000, added_per_commit=10),
}
TARGETS = {FIRST: 0.8, AGAIN: 0.2}


def main() -> int:
    options = _parse_options()
    executables = {name: peers.provide(name, options.tools.resolve()) for name in options.peers}
    paragraph(machine(options.skillsync, f"Node {peers.node_version() or 'absent'}"))
    paragraph(f"Seconds: median (fastest to slowest) of {options.rounds} interleaved rounds.")
    sound = True
    for size in options.sizes:
        results = _measure(SIZES[size], executables, options)
        table(("Tool", "Step", "Seconds", "Paths written"), _times(results))
        table(("Tool", "Step", "Fastest peer", "Ratio", "Target", "Result"), _ratios(results))
        for problem in _problems(results):
            paragraph(problem)
            sound = False
    return 0 if sound else 1


def _parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__, rounds=5)
    parser.add_argument("--peers", nargs="*", choices=peers.PEERS, default=list(peers.PEERS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--tools",
        type=Path,
        default=Path(__file__).parent.parent / ".tools",
        metavar="DIR",
        help="where to install the peers (default: .tools in the checkout)",
    )
    return parser.parse_args()


def _measure(
    shape: Shape, executables: dict[str, Path], options: argparse.Namespace
) -> list[Result]:
    progress("Building the registry")
    history = invent(shape)
    paragraph(f"### {history.summary()}")
    with registry_store(options.registries) as store:
        repository = build(history, store)
        with serve(repository) as server:
            urls: dict[Transport, str] = {"http": server.url, "file": repository.as_uri()}
            field = [
                *(tools.skillsync(options.skillsync, *source) for source in urls.items()),
                *(tools.peer(name, path, urls) for name, path in executables.items()),
                tools.floor(server.url),
            ]
            return race(field, history.skills, options.rounds, options.timeout)


def _times(results: list[Result]) -> Iterator[list[str]]:
    for step in (FIRST, AGAIN, REPEAT):
        for result in results:
            label = result.contender.label
            if step not in result.contender.steps:
                continue
            if result.failure:
                yield [label, step, "**failed**", ""]
            else:
                yield [label, step, timing(result.seconds[step]), f"{len(result.written[step]):,}"]


def _ratios(results: list[Result]) -> Iterator[list[str]]:
    """Compare each skillsync row with the peers that used the same transport."""
    for ours in (result for result in results if result.contender.role == "skillsync"):
        rivals = [
            result
            for result in results
            if result.contender.role == "peer"
            and result.contender.transport == ours.contender.transport
            and not result.failure
        ]
        for step in ours.contender.steps:
            yield [ours.contender.label, step, *_comparison(ours, rivals, step)]


def _comparison(ours: Result, rivals: list[Result], step: str) -> list[str]:
    limit = TARGETS.get(step)
    target = f"at most {limit}" if limit else "none"
    if ours.failure or not rivals:
        return ["", "", target, "unknown"]
    their_step = FIRST if step == FIRST else AGAIN
    best, name = min((median(rival.seconds[their_step]), rival.contender.name) for rival in rivals)
    ratio = median(ours.seconds[step]) / best
    return [name, f"{ratio:.2f}", target, verdict(ratio <= limit) if limit else ""]


def _problems(results: list[Result]) -> Iterator[str]:
    for result in results:
        label, written = result.contender.label, sorted(result.written[AGAIN])
        if result.failure:
            yield f"**{label} failed:** {result.failure}"
        elif result.contender.role == "skillsync" and written:
            yield f"**{label} wrote with nothing to do:** {', '.join(written[:10])}"


if __name__ == "__main__":
    sys.exit(main())
