"""Hold 1,000 idle daemons on one team server: the load on the Git host, and a yank's way to all.

A few are real daemons, and the rest stand-ins that make the same requests. Linux only.
"""

import argparse
import asyncio
import os
import re
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.common.git_server import Server, serve
from benchmarks.common.options import add_count, basic_parser
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table
from benchmarks.common.sandbox import RunError, Sandbox, restart_as_user, sandbox
from benchmarks.daemons.process import Daemon, wait_for
from benchmarks.daemons.stand_ins import Seen, StandIn
from benchmarks.registries import history
from benchmarks.registries.repository import build, git
from skillsync.hosting import tokens

YANK_TARGET_SECONDS = 10
LOAD_TARGET = 1.2
"""The Git host's requests with all the daemons, ÷ with the real ones alone."""
VIEWS = 10
"""How many different sets of folders the people can read."""
_PATIENCE_SECONDS = 120


class Site(NamedTuple):
    skillsync: str
    host: Server
    owner: Sandbox
    pid: int
    url: str
    tokens: list[str]


def main() -> int:
    options = _parse_options()
    restart_as_user("benchmarks.idle_daemons")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    paragraph(machine(options.skillsync))
    paragraph(
        f"{options.skills:,} skills, {options.daemons:,} people with a token each, and {VIEWS} "
        f"different views. {options.real} daemons are real. Each load is of {options.idle} s."
    )
    try:
        with _site(options) as site, ExitStack() as stack:
            progress("Starting the real daemons")
            copies = [_real_daemon(site, token, stack) for token in site.tokens[: options.real]]
            asyncio.run(_measure(site, copies, options))
    except* RunError as errors:
        paragraph(f"**Failed:** {errors.exceptions[0]}")
        sys.exit(1)
    return 0


def _parse_options() -> argparse.Namespace:
    parser = basic_parser(__doc__)
    add_count(parser, "--daemons", 1000, "daemons in all")
    add_count(parser, "--real", 5, "how many of them are real")
    add_count(parser, "--skills", 1000, "skills in the registry, which has twice as many commits")
    add_count(parser, "--idle", 60, "seconds over which each load is counted")
    return parser.parse_args()


@contextmanager
def _site(options: argparse.Namespace) -> Iterator[Site]:
    """Run a Git host and a team server, with their defaults."""
    skillsync = str(options.skillsync)
    with sandbox(options.timeout) as owner, sandbox(options.timeout) as server:
        progress("Building the registry")
        size = history.RegistrySize(options.skills, options.skills * 2, 3, 14_000)
        repository = build(history.generate(size), owner.home)
        git(repository, "config", "http.receivepack", "true")
        people = [f"person{number}@example.com" for number in range(options.daemons)]
        _grant(owner, repository, people)
        file = server.home / "tokens.json"
        made = [tokens.create(file, person)[1] for person in people]
        with serve(repository) as host:
            owner.call(skillsync, "registry", "add", "team", host.url)
            flags = ("--port", "0", "--registry", host.url, "--tokens", str(file))
            with server.start(skillsync, "serve", *flags) as process:
                try:
                    wait_for(lambda: "Serving on" in server.log.read_text(), "the server")
                    url = re.findall(r"Serving on (\S+)", server.log.read_text())[0]
                    yield Site(skillsync, host, owner, process.pid, url, made)
                finally:
                    process.terminate()


def _grant(owner: Sandbox, repository: Path, people: list[str]) -> None:
    """Let everyone read all but a few folders, each of which one group reads as well."""
    work = owner.home / "work"
    owner.call("git", "clone", "--quiet", str(repository), str(work))
    skills = sorted(path.parent for path in work.rglob("SKILL.md"))
    grant = '[[grants]]\nwho = "{}"\nrole = "{}"\nfolder = "{}"\n'.format
    policy = grant("benchmark@example.com", "owner", ".")
    policy += grant("everyone", "reader", skills[0].relative_to(work).parts[0])
    for number, skill in enumerate([one for one in skills if one.name != history.SAMPLE][:VIEWS]):
        (work / f"private-{number}").mkdir()
        shutil.move(skill, work / f"private-{number}")
        policy += f"[groups.g{number}]\nmembers = {people[number::VIEWS]}\n"
        policy += grant(f"group:g{number}", "reader", f"private-{number}")
    (work / "registry.toml").write_text(policy)
    for command in (("add", "-A"), ("commit", "-qm", "Grant roles"), ("push", "-q")):
        owner.call("git", *command, cwd=work)


def _real_daemon(site: Site, token: str, stack: ExitStack) -> Path:
    """Start a daemon that has the sample skill installed, and return that copy's marker."""
    box = stack.enter_context(sandbox(_PATIENCE_SECONDS))
    adding = (site.skillsync, "registry", "add", "team", site.url, "--token-stdin")
    box.call(*adding, under=("sh", "-c", 'echo "$0" | "$@"', token))
    box.call(site.skillsync, "install", history.SAMPLE)
    stack.enter_context(Daemon(Path(site.skillsync), box)).settle()
    return box.project / ".claude/skills" / history.SAMPLE / ".skillsync.json"


async def _measure(site: Site, copies: list[Path], options: argparse.Namespace) -> None:
    port, fleet, rows = urlsplit(site.url).port or 0, list[StandIn](), []
    seen = [await StandIn(port, one, Seen("", "")).first_listing() for one in site.tokens[:VIEWS]]
    async with asyncio.TaskGroup() as group:
        tasks = []
        for total in sorted({len(copies), options.daemons // 10, options.daemons}):
            progress(f"Idling with {total} daemons")
            for number in range(len(copies) + len(fleet), total):
                fleet.append(StandIn(port, site.tokens[number], seen[number % VIEWS]))
                tasks.append(group.create_task(fleet[-1].follow()))
            await asyncio.sleep(3)
            rows.append((max(total, len(copies)), *await _idle(site, fleet, options.idle)))
        _report_loads(rows)
        progress("Yanking")
        await _yank(site, fleet, copies)
        for task in tasks:
            task.cancel()


async def _idle(site: Site, fleet: list[StandIn], seconds: int) -> tuple[float, ...]:
    """Return the Git host's requests a minute, and the server's load and megabytes."""

    def counters() -> tuple[float, ...]:
        fields = Path(f"/proc/{site.pid}/stat").read_text().rpartition(")")[2].split()
        cpu = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        size = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
        return site.host.requests, sum(one.requests for one in fleet), cpu, size

    before = counters()
    await asyncio.sleep(seconds)
    after = counters()
    host, asked, cpu = ((after[at] - before[at]) / seconds for at in range(3))
    return host * 60, asked, cpu * 100, after[3] / 1e6


def _report_loads(rows: list[tuple[float, ...]]) -> None:
    header = ("Daemons", "Git host, requests/min", "Stand-ins' requests/s", "Server CPU, %", "MB")
    table(header, [[f"{value:.0f}" for value in row] for row in rows])
    ratio = rows[-1][1] / rows[0][1]
    paragraph(
        f"The Git host's load with all ÷ with the fewest: {ratio:.2f}, against at most "
        f"{LOAD_TARGET}: {met_or_missed(ratio <= LOAD_TARGET)}."
    )


async def _yank(site: Site, fleet: list[StandIn], copies: list[Path]) -> None:
    """Yank the sample's newest revision with Git, and time it from when the server has it."""
    markers = {copy: copy.read_text() for copy in copies}
    newest = re.findall(r'"revision": (\d+)', markers[copies[0]])[0]
    command = (site.skillsync, "yank", f"{history.SAMPLE}@r{newest}", "--reason", "Harmful")
    started = time.monotonic()
    await asyncio.to_thread(site.owner.call, *command)
    pushed = time.monotonic()
    # The server cannot have the yank before the host has sent it, so this errs on the long side.
    await _when(lambda: site.host.last_pack > started)
    fetched = site.host.last_pack
    replaced = await asyncio.gather(
        *(_when(lambda c=c: c.read_text() != markers[c]) for c in copies)
    )
    await _when(lambda: all(one.heard_of_yank for one in fleet))
    heard = [one.heard_of_yank or 0 for one in fleet]
    rows = []
    for label, times in (("Stand-ins have it", heard), ("Real daemons have replaced it", replaced)):
        waits = [moment - fetched for moment in times]
        result = met_or_missed(max(waits) <= YANK_TARGET_SECONDS)
        rows.append([label, f"{median(waits):.1f}", f"{max(waits):.1f}", result])
    paragraph(f"Seconds from the server's fetch of a yank, against {YANK_TARGET_SECONDS}:")
    table(("Until", "Median", "Last", "Result"), rows)
    paragraph(f"The server's own poll came {fetched - pushed:.1f} s after the push.")


async def _when(condition: Callable[[], bool]) -> float:
    """Return the time at which something becomes true."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise RunError(f"the yank did not reach every daemon within {_PATIENCE_SECONDS} s")
        await asyncio.sleep(0.02)
    return time.monotonic()


if __name__ == "__main__":
    sys.exit(main())
