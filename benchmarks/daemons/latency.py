"""How long copies take to be updated or repaired: by the daemon, and by `sync` run by hand."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.common.sandbox import RunError, Sandbox
from benchmarks.daemons.process import wait_for
from benchmarks.daemons.publisher import TARGET, Publisher, edit, holds

SKILLS = [f"skill-{n:02}" for n in range(20)]

Expected = tuple[list[Path], int]
"""The copies that are now wrong, and the revision that they should hold."""


@dataclass
class Workspaces:
    """One person's workspaces, each with every skill of one registry."""

    skillsync: str
    box: Sandbox
    publisher: Publisher
    url: str
    workspaces: list[Path]

    def grow(self, count: int) -> None:
        while len(self.workspaces) < count:
            workspace = self.box.home / f"workspace-{len(self.workspaces)}"
            self.box.call("git", "init", str(workspace))
            install = ("install", *SKILLS, "--from", self.url, "--target", "claude")
            self.box.call(self.skillsync, *install, cwd=workspace)
            self.workspaces.append(workspace)

    def publish(self, name: str) -> Expected:
        return [at / TARGET / name for at in self.workspaces], self.publisher.publish(name)

    def edit(self, name: str) -> Expected:
        copy = self.workspaces[-1] / TARGET / name
        edit(copy / "SKILL.md", f"Edit {time.time_ns()}")
        return [copy], self.publisher.newest[name]


def by_daemon(change: Callable[[str], Expected], rounds: int, interval: float) -> list[float]:
    """Time the daemon's reaction to `change`, in seconds for each round.

    Each round takes the next skill, as the daemon leaves alone a copy that keeps being edited.
    """
    random, seconds = Random(1), []
    for number in range(rounds):
        # Let the last round's passes end, and fall anywhere between two polls.
        time.sleep(1.5 + random.uniform(0, interval))
        copies, revision = change(SKILLS[number % len(SKILLS)])
        start = time.perf_counter()
        for copy in copies:
            _wait(copy, revision)
        seconds.append(time.perf_counter() - start)
    return seconds


def by_hand(
    installed: Workspaces, change: Callable[[str], Expected], rounds: int, *, everywhere: bool
) -> list[float]:
    command = ("sync", "--all") if everywhere else ("sync",)
    seconds = []
    for number in range(rounds):
        copies, revision = change(SKILLS[number % len(SKILLS)])
        start = time.perf_counter()
        installed.box.call(installed.skillsync, *command, cwd=installed.workspaces[-1])
        seconds.append(time.perf_counter() - start)
        if not all(holds(copy, revision) for copy in copies):
            raise RunError(f"`sync` did not bring {copies[0].name} to r{revision}")
    return seconds


def _wait(copy: Path, revision: int) -> None:
    wait_for(lambda: holds(copy, revision), f"{copy} to hold r{revision}")
