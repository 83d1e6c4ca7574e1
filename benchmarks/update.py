"""Measure `update` when every skill has changed, against a first install of the same skills.

Exits with 1 if a command fails or leaves a wrong file.
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.common.checks import require_installed
from benchmarks.common.git_server import Server, serve
from benchmarks.common.options import add_round_trip, common_parser, positive, registry_folder
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table, timing
from benchmarks.common.sandbox import Run, RunError, sandbox
from benchmarks.registries.history import History, RegistrySize, generate, with_every_skill_changed
from benchmarks.registries.repository import build, git

TARGET = 1.5
FIRST, UPDATE = "First install", "`update`"


def main() -> int:
    parser = common_parser(__doc__, rounds=5)
    add_round_trip(parser)
    parser.add_argument("--skills", type=positive, default=2000, help="default: %(default)s")
    options = parser.parse_args()
    commits = options.skills * 3 // 10 + 10
    old = generate(RegistrySize(options.skills, commits, 3, 14_000, added_per_commit=10))
    new = with_every_skill_changed(old)
    paragraph(machine(options.skillsync))
    paragraph(f"{old.summary()}. Seconds: median (fastest to slowest) of {options.rounds} rounds.")

    runs: dict[str, list[Run]] = defaultdict(list)
    with (
        registry_folder(options.registries) as store,
        serve(build(new, store), options.round_trip) as server,
    ):
        try:
            for number in range(options.rounds):
                progress(f"Round {number + 1} of {options.rounds}")
                for step, run in _round(options.skillsync, server, new, options.timeout).items():
                    runs[step].append(run)
        except RunError as error:
            paragraph(f"**Failed:** {error}")
            return 1

    cpu = {step: [run.cpu_seconds for run in runs[step]] for step in runs}
    wall = {step: [run.seconds for run in runs[step]] for step in runs}
    table(("Step", "CPU", "Wall"), ([step, timing(cpu[step]), timing(wall[step])] for step in runs))
    ratio = median(cpu[UPDATE]) / median(cpu[FIRST])
    paragraph(
        f"CPU ratio: {ratio:.2f}. Target: at most {TARGET}, {met_or_missed(ratio <= TARGET)}."
    )
    return 0


def _round(skillsync: Path, server: Server, new: History, timeout: float) -> dict[str, Run]:
    """Install from the commit before the last, and then update to the last."""
    tip = git(server.repository, "rev-parse", "main").strip()
    with sandbox(timeout) as box:
        git(server.repository, "update-ref", "refs/heads/main", f"{tip}~")
        try:
            source = ("--from", server.url, "--target", "claude")
            first = box.run(str(skillsync), "install", "--all", *source)
        finally:
            git(server.repository, "update-ref", "refs/heads/main", tip)
        updated = box.run(str(skillsync), "update")
        require_installed(new.skills, box.project / ".claude/skills")
    return {FIRST: first, UPDATE: updated}


if __name__ == "__main__":
    sys.exit(main())
