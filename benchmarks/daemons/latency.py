"""How long copies take to come right: with the daemon, and with `skillsync sync` run by hand."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.common.sandbox import RunError, Sandbox
from benchmarks.daemons.process import wait_for
from benchmarks.daemons.publisher import TARGET, Colleague, edit, holds

SKILLS = [f"skill-{n:02}" for n in range(20)]

Wanted = tuple[list[Path], int]
"""The copies that are now wrong, and the revision that they should hold."""


@dataclass
class Fleet:
    """One person's workspaces, each with every skill of one registry."""

    skillsync: str
    box: Sandbox
    colleague: Colleague
    url: str
    workspaces: list[Path]

    def grow(self, count: int) -> None:
        while len(self.workspaces) < count:
            workspace = self.box.home / f"workspace-{len(self.workspaces)}"
            self.box.call("git", "init", str(workspace))
            install = ("install", *SKILLS, "--from", self.url, "--target", "claude")
            self.box.call(self.skillsync, *install, cwd=workspace)
            self.workspaces.append(workspace)

    def publish(self, name: str) -> Wanted:
        return [at / TARGET / name for at in self.workspaces], self.colleague.publish(name)

    def edit(self, name: str) -> Wanted:
        copy = self.workspaces[-1] / TARGET / name
        edit(copy / "SKILL.md", f"Edit {time.time_ns()}")
        return [copy], self.colleague.newest[name]


def by_daemon(change: Callable[[str], Wanted], rounds: int, interval: float) -> list[float]:
    """Each round takes the next skill, as a copy that keeps being edited is left alone."""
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
    fleet: Fleet, change: Callable[[str], Wanted], rounds: int, *, everywhere: bool
) -> list[float]:
    command = ("sync", "--all") if everywhere else ("sync",)
    seconds = []
    for number in range(rounds):
        copies, revision = change(SKILLS[number % len(SKILLS)])
        start = time.perf_counter()
        fleet.box.call(fleet.skillsync, *command, cwd=fleet.workspaces[-1])
        seconds.append(time.perf_counter() - start)
        if not all(holds(copy, revision) for copy in copies):
            raise RunError(f"`sync` did not bring {copies[0].name} to r{revision}")
    return seconds


def _wait(copy: Path, revision: int) -> None:
    wait_for(lambda: holds(copy, revision), f"{copy} to hold r{revision}")
