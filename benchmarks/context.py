"""Measure assembling an agent's context in a running process, as the gateway does.

Exits with 1 if a block is over its budget, or lacks its soul or what its prompt should match.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import median, quantiles

from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table
from skillsync.agent import definition, measure
from skillsync.agent.branch import Heartbeat, Observation
from skillsync.agent.context import Assembler
from skillsync.agent.definition import AgentSettings, Definition
from skillsync.agent.profile import LISTS, Profile
from skillsync.agent.roster import Agent

EXAMPLE = Path(__file__).resolve().parent.parent / "example-repo/agents/on-call"
TARGET_MS = 1.0
HEADER = (
    *("Agent", "Prompt", "Tokens", "Median", "99th percentile"),
    *("Afresh", "Join and slice", f"Median under {TARGET_MS:.0f} ms"),
)


class TextGenerator:
    """Made-up text, whose words are as unevenly common as real ones."""

    def __init__(self, words: Sequence[str], gap: str) -> None:
        self._words, self._gap, self._random = words, gap, Random(1)
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(words))))

    def line(self, words: int) -> str:
        return self._gap.join(self._random.choices(self._words, cum_weights=self._weights, k=words))

    def page(self, lines: int) -> str:
        return f"# {self.line(3)}\n\n" + "".join(f"- {self.line(14)}.\n" for _ in range(lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=1000, help="for each row, all different")
    count = parser.parse_args().prompts
    paragraph(machine(Path(sys.executable).with_name("skillsync")))
    paragraph(
        f"Milliseconds for one block, over {count:,} different prompts that are each seen once. "
        "The baselines are medians: Afresh indexes and measures the agent for each block, and Join "
        "and slice joins its files and keeps 16,000 characters, with no matching or counting."
    )
    rows = []
    for name, agent, generator in agents():
        for words in (20, 2000):
            progress(f"{name}, {words} words")
            prompts = [generator.line(words) for _ in range(count)]
            ready = Assembler(agent)
            ready.build()
            times = _times(ready.build, prompts)
            blocks = [ready.build(prompt) for prompt in prompts[:100]]
            for text in (block.text for block in blocks):
                if measure.count(text) > 4000 or agent.definition.soul not in text:
                    progress(f"a block is wrong:\n{text}")
                    return 1
            if sum("related" in block.text for block in blocks) < len(blocks) / 2:
                progress("most prompts matched nothing")
                return 1
            figures = (median(times), quantiles(times, n=100)[-1], *_baselines(agent, prompts))
            tokens = f"{median(block.tokens for block in blocks):,.0f}"
            cells = (f"{ms:.3f}" if ms < 10 else f"{ms:,.0f}" for ms in figures)
            rows.append(
                (name, f"{words:,} words", tokens, *cells, met_or_missed(figures[0] < TARGET_MS))
            )
    table(HEADER, rows)
    return 0


def agents() -> list[tuple[str, Agent, TextGenerator]]:
    paths = filter(Path.is_file, sorted(EXAMPLE.rglob("*")))
    files = {path.relative_to(EXAMPLE).as_posix(): path.read_text() for path in paths}
    defined = Definition(files, definition.parse(files["agent.toml"], "on-call"), [])
    random = Random(1)
    syllables = [first + second for first in "bcdfghklmnprstv" for second in "aeiou"]
    characters = [chr(0x4E00 + n) for n in range(2500)]
    latin = TextGenerator(["".join(random.choices(syllables, k=3)) for _ in range(20_000)], " ")
    chinese = TextGenerator(["".join(random.choices(characters, k=2)) for _ in range(20_000)], "")
    example = Agent("on-call", defined, Profile(), Heartbeat(), [], [], [])
    return [
        ("The example", example, TextGenerator("".join(files.values()).split(), " ")),
        ("Full", _full(latin, 1), latin),
        ("Large", _full(latin, 10), latin),
        ("Large, Chinese", _full(chinese, 10), chinese),
    ]


def _full(generator: TextGenerator, scale: int) -> Agent:
    """Return an agent over its budget, with 400 archive entries and 10 references per `scale`."""
    files = {"SOUL.md": generator.page(15), "MEMORY.md": generator.page(20)}
    folders = (("memory", 5 * scale, 40), ("workspace", 5, 50), ("references", 10 * scale, 60))
    for folder, count, lines in folders:
        files |= {f"{folder}/{n}.md": generator.page(lines) for n in range(count)}
    lists = {name: tuple(generator.line(12) for _ in range(most)) for name, most in LISTS.items()}
    observations = [Observation(generator.line(25), "", "2026-01-01") for _ in range(200 * scale)]
    defined, profile = Definition(files, AgentSettings(), []), Profile(generator.line(4), lists)
    return Agent("full", defined, profile, Heartbeat("degraded"), observations, [], [])


def _baselines(agent: Agent, prompts: Sequence[str]) -> tuple[float, float]:
    afresh = _times(lambda prompt: Assembler(agent).build(prompt), prompts[:3])
    sliced = _times(lambda _: "\n".join(agent.definition.files.values())[:16_000], prompts)
    return median(afresh), median(sliced)


def _times(build: Callable[[str], object], prompts: Sequence[str]) -> list[float]:
    times = []
    for prompt in prompts:
        start = time.perf_counter()
        build(prompt)
        times.append((time.perf_counter() - start) * 1000)
    return times


if __name__ == "__main__":
    sys.exit(main())
