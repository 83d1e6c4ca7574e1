"""What the soak requires afterwards. Each check returns its violations."""

import json
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.common.report import megabytes
from benchmarks.common.sandbox import RunError
from benchmarks.daemons.process import Daemon, Usage, wait_for
from benchmarks.daemons.publisher import holds
from benchmarks.daemons.soak_machine import SoakMachine

# Allocators keep some of what is freed.
MEMORY_SLACK = 1.05


def unconverged(machine: SoakMachine) -> list[str]:
    def wrong() -> list[str]:
        return [
            f"{copy} should be {f'r{revision}' if revision else 'gone'}"
            for copy, revision in machine.wanted().items()
            if not (holds(copy, revision) if revision else not copy.exists())
        ]

    with suppress(RunError):
        wait_for(lambda: not wrong(), "convergence", every=0.2)
    return wrong()


def dirty(machine: SoakMachine) -> list[str]:
    shown = {
        at: machine.box.call("git", "status", "--porcelain", cwd=at) for at in machine.branches
    }
    return [f"{workspace}: {text.strip()}" for workspace, text in shown.items() if text]


def lost_edits(machine: SoakMachine, edits: dict[str, Path]) -> list[str]:
    rescues = json.loads(machine.box.call(machine.skillsync, "rescue", "list", "--json"))
    kept: set[tuple[Path, str]] = set()
    for rescue in rescues:
        for file in Path(rescue["path"]).rglob("*.md"):
            origin = Path(rescue["origin"], file.relative_to(rescue["path"]))
            kept.update((origin, line) for line in _text(file).splitlines() if line in edits)
    return [
        f"{text} in {file}"
        for text, file in edits.items()
        if (file, text) not in kept and text not in _text(file)
    ]


def lost_files(saved: dict[Path, str]) -> list[str]:
    return [str(file) for file, text in saved.items() if _text(file) != text]


def bugs(machine: SoakMachine) -> list[str]:
    lines = machine.box.log.read_text().splitlines()
    return [line for line in lines if "Traceback" in line or "a bug in skillsync" in line]


def idle_usage(daemon: Daemon) -> Usage:
    """Return the least usage of several samples, since a poll holds pipes for a moment."""
    samples = []
    for _ in range(30):
        time.sleep(0.1)
        samples.append(daemon.usage())
    return min(samples, key=lambda usage: (usage.threads, usage.descriptors))


def growth(before: Usage, after: Usage) -> list[str]:
    found = []
    if after.rss_bytes > before.rss_bytes * MEMORY_SLACK:
        found.append(f"{megabytes(before.rss_bytes)} to {megabytes(after.rss_bytes)} MB")
    if after.threads > before.threads:
        found.append(f"{before.threads} to {after.threads} threads")
    if after.descriptors > before.descriptors:
        found.append(f"{before.descriptors} to {after.descriptors} descriptors")
    return found


def _text(file: Path) -> str:
    return file.read_text() if file.exists() else ""
