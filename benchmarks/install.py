"""Time skillsync beside other installers: a first install, CI's restore, and nothing to do.

Exits with 1 if a tool fails or if `skillsync install` writes when it has nothing to do.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.common.git_server import serve
from benchmarks.common.options import add_round_trip, common_parser, registry_folder
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table, timing
from benchmarks.installers import peers, tools
from benchmarks.installers.rounds import Rounds, Timings
from benchmarks.installers.tools import AGAIN, FIRST, FROZEN, REPEAT, Transport
from benchmarks.registries.history import RegistrySize, generate
from benchmarks.registries.repository import build

SIZES = {
    "small": RegistrySize(skills=17, commits=100, files_each=25, bytes_each=618_000),
    "large": RegistrySize(
        skills=1000, commits=300, files_each=3, bytes_each=14_000, added_per_commit=10
    ),
}
TARGETS = {
    "small": {FIRST: 0.65, FROZEN: 0.65, AGAIN: 0.2},
    "large": {FIRST: 0.65, FROZEN: 0.65, AGAIN: 0.1},
}
"""The most that each step may take, as a share of the fastest peer's time, on loopback."""


def main() -> int:
    options = _parse_options()
    executables = {
        name: peers.ensure_installed(name, options.tools.resolve()) for name in options.peers
    }
    paragraph(machine(options.skillsync, f"Node {peers.node_version() or 'absent'}"))
    paragraph(f"Seconds: median (fastest to slowest) of {options.rounds} interleaved rounds.")
    passed = True
    for size in options.sizes:
        results = _measure(SIZES[size], executables, options)
        ratios = _ratios(results, {} if options.round_trip else TARGETS[size])
        table(
            ("Tool", "Step", "Seconds", "Git calls", "Requests", "Paths written"), _times(results)
        )
        table(("Tool", "Step", "Fastest peer", "Ratio", "Target", "Result"), ratios)
        for problem in _problems(results):
            paragraph(problem)
            passed = False
    return 0 if passed else 1


def _parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__, rounds=5)
    add_round_trip(parser)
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
    size: RegistrySize, executables: dict[str, Path], options: argparse.Namespace
) -> list[Timings]:
    progress("Building the registry")
    history = generate(size)
    paragraph(f"### {history.summary()}")
    with registry_folder(options.registries) as store:
        repository = build(history, store)
        with serve(repository, options.round_trip) as server:
            urls: dict[Transport, str] = {"http": server.url, "file": repository.as_uri()}
            others = [tools.peer(name, path, urls) for name, path in executables.items()]
            transports = dict.fromkeys(["http", *(peer.transport for peer in others)])
            compared = [
                *(tools.skillsync(options.skillsync, one, urls[one]) for one in transports),
                *others,
                tools.git_baseline(server.url),
            ]
            return Rounds(history.skills, server, options.timeout).time(compared, options.rounds)


def _times(results: list[Timings]) -> Iterator[list[str]]:
    for step in (FIRST, FROZEN, AGAIN, REPEAT):
        for result in results:
            label = result.tool.label
            if step not in result.tool.steps:
                continue
            if result.failure:
                yield [label, step, "**failed**", "", "", ""]
                continue
            counts = (result.git_calls[step], result.requests[step], len(result.written[step]))
            yield [label, step, timing(result.seconds[step]), *(f"{one:,}" for one in counts)]


def _ratios(results: list[Timings], targets: dict[str, float]) -> Iterator[list[str]]:
    """Compare each skillsync row with the peers that used the same transport."""
    for ours in (result for result in results if result.tool.role == "skillsync"):
        competitors = [
            result
            for result in results
            if result.tool.role == "peer"
            and result.tool.transport == ours.tool.transport
            and not result.failure
        ]
        for step in ours.tool.steps:
            yield [ours.tool.label, step, *_comparison(ours, competitors, step, targets.get(step))]


def _comparison(
    ours: Timings, competitors: list[Timings], step: str, limit: float | None
) -> list[str]:
    target = f"at most {limit}" if limit else "none"
    if ours.failure or not competitors:
        return ["", "", target, "unknown"]
    their_step = FIRST if step in (FIRST, FROZEN) else AGAIN
    best, name = min((median(other.seconds[their_step]), other.tool.name) for other in competitors)
    ratio = median(ours.seconds[step]) / best
    return [name, f"{ratio:.2f}", target, met_or_missed(ratio <= limit) if limit else ""]


def _problems(results: list[Timings]) -> Iterator[str]:
    for result in results:
        label, written = result.tool.label, sorted(result.written[AGAIN])
        if result.failure:
            yield f"**{label} failed:** {result.failure}"
        elif result.tool.role == "skillsync" and written:
            yield f"**{label} wrote with nothing to do:** {', '.join(written[:10])}"


if __name__ == "__main__":
    sys.exit(main())
