"""Measure fetching, ranking and installing as the number of writers of outcomes grows.

Exits with 1 if a total is not exact, or a skill is not installed.
"""

import argparse
import json
import random
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common.checks import require_installed
from benchmarks.common.git_server import serve
from benchmarks.common.options import common_parser, registry_folder
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table, timing
from benchmarks.common.sandbox import RunError, sandbox
from benchmarks.registries.history import History, generate
from benchmarks.registries.repository import build, git
from benchmarks.scale import SMALL

NONE, FEW, MANY = WRITERS = (0, 100, 1000)
NOISE = 1.1
INSTALL = "install --all --from {} --target claude"
RANK = "list --order reliability --json"
# Each step's command, its baseline, and the most that its time with MANY may be over that.
STEPS = {
    "Cold `install`": (INSTALL, NONE, NOISE),
    "`install` with nothing to do": ("install", NONE, NOISE),
    "`install --all` again, which asks": (INSTALL, NONE, NOISE),
    "Fetch every writer, and rank": (RANK, FEW, MANY / FEW),
    "Ask, find nothing new, and rank": (RANK, FEW, MANY / FEW),
    "Rank offline": (f"{RANK} --offline", FEW, MANY / FEW),
}


def main() -> int:
    options = common_parser(__doc__, rounds=15).parse_args()
    paragraph(machine(options.skillsync))
    history = generate(SMALL)
    paragraph(
        f"{history.summary()}, over HTTP on loopback; each writer has counts for every skill. "
        f"Seconds: median (fastest to slowest) of {options.rounds} interleaved rounds. "
        "A ratio is the median of the rounds' own."
    )
    times = {step: defaultdict(list) for step in STEPS}
    with registry_folder(options.registries) as store, ExitStack() as stack:
        original, hosts = build(history, store), {}
        scratch = stack.enter_context(registry_folder(None))
        for writers in WRITERS:
            copy = shutil.copytree(original, scratch / str(writers) / "acme/skills.git")
            hosts[writers] = stack.enter_context(serve(copy)).url, _add_writers(copy, writers)
        try:
            for number in range(options.rounds):
                progress(f"Round {number + 1}")
                turn = number % len(WRITERS)
                order = {count: hosts[count] for count in WRITERS[turn:] + WRITERS[:turn]}
                for step, writers, seconds in _round(options, history, order):
                    times[step][writers].append(seconds)
        except RunError as error:
            paragraph(f"**Failed:** {error}")
            return 1
    table(
        ("Step", *(f"{count:,} writers" for count in WRITERS), "Ratio", "Target", "Result"),
        (_row(step, by_writers) for step, by_writers in times.items()),
    )
    return 0


def _round(
    options: argparse.Namespace, history: History, hosts: dict[int, tuple[str, int]]
) -> Iterator[tuple[str, int, float]]:
    """Run each step against every host before the next step, so that noise affects all alike."""
    with ExitStack() as stack:
        boxes = {writers: stack.enter_context(sandbox(options.timeout)) for writers in hosts}
        for step, (command, _, _) in STEPS.items():
            for writers, (url, uses) in hosts.items():
                run = boxes[writers].run(str(options.skillsync), *command.format(url).split())
                require_installed(history.skills, boxes[writers].project / ".claude/skills")
                if command.startswith(RANK):
                    seen = sum(skill["uses"] for skill in json.loads(run.output))
                    if seen != uses:
                        raise RunError(f"{seen:,} uses were listed, of {uses:,}")
                yield step, writers, run.seconds


def _add_writers(repository: Path, writers: int) -> int:
    """Add writers of outcomes, and return how many uses they recorded in all."""
    listed = git(repository, "ls-tree", "--format=%(path) %(objectname)", "main:skills")
    trees = dict(line.split() for line in listed.splitlines())
    rng, stream, uses = random.Random(writers), [], 0
    for number in range(writers):
        pairs = {name: [rng.randrange(40), rng.randrange(10)] for name in trees}
        uses += sum(map(sum, pairs.values()))
        counts = {name: {trees[name]: pair} for name, pair in pairs.items()}
        sheet, email = json.dumps({"format": 1, "counts": counts}), f"writer{number}@example.com"
        stream.append(
            f"commit refs/skillsync/outcomes/{email}/{number:016x}\n"
            f"committer Writer <{email}> 0 +0000\ndata 0\n"
            f"M 100644 inline outcomes.json\ndata {len(sheet)}\n{sheet}\n"
        )
    git(repository, "fast-import", "--quiet", stdin="".join(stream).encode())
    git(repository, "gc", "--quiet")  # as hosts do
    return uses


def _row(step: str, times: dict[int, list[float]]) -> list[str]:
    _, baseline, most = STEPS[step]
    ratio = median(many / few for many, few in zip(times[MANY], times[baseline], strict=True))
    cells = [timing(times[writers]) for writers in WRITERS]
    return [step, *cells, f"{ratio:.2f} of {baseline}", f"{most:g}", met_or_missed(ratio <= most)]


if __name__ == "__main__":
    sys.exit(main())
