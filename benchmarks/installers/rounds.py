"""Time the tools in interleaved rounds, checking the work of every run."""

from collections import defaultdict
from dataclasses import dataclass, field

from benchmarks.common.checks import changes, require_installed, snapshot
from benchmarks.common.report import progress
from benchmarks.common.sandbox import RunError, sandbox
from benchmarks.installers.tools import Tool
from benchmarks.registries.content import Skill


@dataclass
class Timings:
    tool: Tool
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    written: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    failure: str | None = None


def time_rounds(
    tools: list[Tool], skills: dict[str, Skill], rounds: int, timeout: float
) -> list[Timings]:
    """Time each tool. Round 0 is not timed: it fills the page cache and compiles bytecode."""
    results = [Timings(tool) for tool in tools]
    for number in range(rounds + 1):
        progress(f"Round {number} of {rounds}" if number else "Warming up")
        start = number % len(results)
        for result in results[start:] + results[:start]:
            if result.failure:
                continue
            try:
                _attempt(result, skills, timeout, timed=number > 0)
            except RunError as error:
                result.failure = str(error)
                progress(f"{result.tool.label} failed: {error}")
    return results


def _attempt(result: Timings, skills: dict[str, Skill], timeout: float, *, timed: bool) -> None:
    tool = result.tool
    with sandbox(timeout) as box:
        for name, text in tool.files.items():
            (box.project / name).write_text(text)
        after = snapshot(box.project, box.home)
        for step, command in tool.steps.items():
            run = box.run(*command)
            before, after = after, snapshot(box.project, box.home)
            require_installed(skills, box.project / tool.target)
            result.written[step] |= {
                str(path.relative_to(box.home.parent)) for path in changes(before, after)
            }
            if timed:
                result.seconds[step].append(run.seconds)
