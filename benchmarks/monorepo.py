"""Measure what a registry in one folder of a large repository costs, beside `git clone`.

Exits with 1 if a command fails or gives a wrong answer.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.common.checks import require_installed
from benchmarks.common.git_server import Server, serve
from benchmarks.common.options import add_round_trip, common_parser, registry_folder
from benchmarks.common.report import machine, megabytes, met_or_missed, paragraph, table, timing
from benchmarks.common.sandbox import RunError, sandbox
from benchmarks.registries.content import File
from benchmarks.registries.history import SAMPLE, SEED, Commit, History, RegistrySize, generate
from benchmarks.registries.repository import allow_filter, build

SKILLS = RegistrySize(skills=20, commits=100, files_each=4, bytes_each=12_000)
OTHER_COMMITS, OTHER_BYTES = 300, 15_000_000
CACHE_TARGET = 1_000_000

Cost = tuple[str, int, int, int, float]
"""A command's label, the bytes stored after it and served for it, its requests and its seconds."""


def main() -> int:
    parser = common_parser(__doc__, rounds=5)
    add_round_trip(parser)
    options = parser.parse_args()
    paragraph(machine(options.skillsync))
    skills = generate(SKILLS)
    paragraph(
        f"`skills/` has {skills.summary()}. Beside it are {megabytes(OTHER_BYTES)} MB that do not "
        f"compress, in {OTHER_COMMITS} more commits. Each group of commands starts with no cache."
    )
    with registry_folder(options.registries) as store:
        repository = build(_with_other_work(skills), store)
        try:
            with serve(repository, options.round_trip) as server:
                rounds = [list(_round(server, skills, options)) for _ in range(options.rounds)]
        except RunError as error:
            paragraph(f"**Failed:** {error}")
            return 1
    header = ("Command", "MB stored", "MB served", "Requests", "Seconds", "Target", "Result")
    table(header, map(_row, zip(*rounds, strict=True)))
    return 0


def _with_other_work(skills: History) -> History:
    random, commits = Random(SEED), list(skills.commits)
    for number in range(OTHER_COMMITS):
        path = f"services/service-{number % 10}/src/module-{number % 70}.bin"
        file = File(random.randbytes(OTHER_BYTES // OTHER_COMMITS))
        commits.insert(random.randint(0, len(commits)), Commit("Other work", {path: file}))
    return History(commits, skills.skills)


def _round(server: Server, skills: History, options: argparse.Namespace) -> Iterator[Cost]:
    skillsync, source = str(options.skillsync), f"{server.url}#:skills"
    install = [skillsync, "install", "--all", "--from", source, "--target", "claude"]
    groups = [
        (True, {"`git clone`": ["git", "clone", server.url, "clone"]}),
        (
            True,
            {
                "`install`": install,
                "`outdated`": [skillsync, "outdated"],
                "`log`": [skillsync, "log", SAMPLE],
            },
        ),
        (False, {"`install`, filters off": install}),
    ]
    for filters, commands in groups:
        allow_filter(server.repository, filters)
        with sandbox(options.timeout) as box:
            for label, command in commands.items():
                server.bytes_sent = server.requests = 0
                seconds = box.run(*command).seconds
                stored = _size(box.home / ".cache") + _size(box.project / "clone/.git")
                yield label, stored, server.bytes_sent, server.requests, seconds
                if command is install:
                    require_installed(skills.skills, box.project / ".claude/skills")


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _row(costs: tuple[Cost, ...]) -> list[str]:
    label, stored, served, requests, _ = costs[0]
    figures = [megabytes(stored), megabytes(served), str(requests), timing([c[-1] for c in costs])]
    if "clone" in label or "filters off" in label:
        return [label, *figures, "", ""]
    target = f"under {megabytes(CACHE_TARGET)} MB stored"
    return [label, *figures, target, met_or_missed(stored < CACHE_TARGET)]


if __name__ == "__main__":
    sys.exit(main())
