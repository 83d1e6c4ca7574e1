"""Time the tools in interleaved rounds, checking the work of every run."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field

from benchmarks.common.checks import changes, require_installed, snapshot
from benchmarks.common.git_server import Server
from benchmarks.common.report import progress
from benchmarks.common.sandbox import RunError, Sandbox, sandbox
from benchmarks.installers.tools import FROZEN, Tool
from benchmarks.registries.content import Skill


@dataclass
class Timings:
    tool: Tool
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    written: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    git_calls: dict[str, int] = field(default_factory=dict)
    requests: dict[str, int] = field(default_factory=dict)
    failure: str | None = None


@dataclass
class Rounds:
    skills: dict[str, Skill]
    server: Server
    timeout: float

    def time(self, tools: list[Tool], rounds: int) -> list[Timings]:
        """Time each tool. Round 0 fills the page cache and counts calls, and is not timed."""
        results = [Timings(tool) for tool in tools]
        for number in range(rounds + 1):
            progress(f"Round {number} of {rounds}" if number else "Warming up")
            start = number % len(results)
            for result in results[start:] + results[:start]:
                if result.failure:
                    continue
                try:
                    self._attempt(result, timed=number > 0)
                except RunError as error:
                    result.failure = str(error)
                    progress(f"{result.tool.label} failed: {error}")
        return results

    def _attempt(self, result: Timings, *, timed: bool) -> None:
        with sandbox(self.timeout) as laptop, sandbox(self.timeout) as ci:
            for name, text in result.tool.files.items():
                (laptop.project / name).write_text(text)
            for step in result.tool.steps:
                if step == FROZEN:
                    for name in ("skillsync.toml", "skillsync.lock"):
                        shutil.copy(laptop.project / name, ci.project)
                self._take(step, ci if step == FROZEN else laptop, result, timed=timed)

    def _take(self, step: str, box: Sandbox, result: Timings, *, timed: bool) -> None:
        command, before = result.tool.steps[step], snapshot(box.project, box.home)
        if timed:
            result.seconds[step].append(box.run(*command).seconds)
        else:
            self.server.requests = 0
            result.git_calls[step] = box.count_git_calls(*command)
            result.requests[step] = self.server.requests
        written = changes(before, snapshot(box.project, box.home))
        result.written[step] |= {str(path.relative_to(box.home.parent)) for path in written}
        require_installed(self.skills, box.project / result.tool.target)
