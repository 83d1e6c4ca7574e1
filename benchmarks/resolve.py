"""Measure resolving 200 interdependent skills of 20 versions each, from a warm cache.

Exits with 1 if a solution is wrong.
"""

import json
import sys
from collections import defaultdict
from random import Random
from statistics import median

from benchmarks.common.options import common_parser, registry_folder
from benchmarks.common.report import machine, met_or_missed, paragraph, progress, table, timing
from benchmarks.common.sandbox import RunError, sandbox
from benchmarks.registries.content import File
from benchmarks.registries.history import Commit, History
from benchmarks.registries.repository import build

SKILLS, VERSIONS, NEEDS_EACH, TARGET = 200, 20, 4, 1.0
NAMES = [f"skill-{n:03}" for n in range(SKILLS)]
ANCHORS, USABLE = NAMES[-10:], 9
GRAPHS = ("Easy", "Backtracking")
STEPS = {
    "tree": ("tree", "top@^1", "--json"),
    "update": ("update", "--dry-run"),
    "list": ("list", "--json"),
}


def main() -> int:
    options = common_parser(__doc__, rounds=9).parse_args()
    paragraph(machine(options.skillsync))
    paragraph(
        f"Seconds for the whole command: median (fastest to slowest) of {options.rounds} "
        "interleaved rounds. The baseline is `list`, which opens the registry and solves nothing."
    )
    rows, program = [], str(options.skillsync)
    for graph in GRAPHS:
        times = defaultdict(list)
        progress(graph)
        with registry_folder(options.registries) as store, sandbox(options.timeout) as box:
            try:
                box.call(program, "registry", "add", "team", str(build(_history(graph), store)))
                box.call(program, "install", "top", "--target", "claude")
                _check(graph, box.call(program, "tree", "--json"))
                for _ in range(options.rounds):
                    for step, arguments in STEPS.items():
                        run = box.run(program, *arguments)
                        times[step].append(run.seconds)
                        if step == "tree":
                            _check(graph, run.output)
            except RunError as error:
                progress(str(error))
                return 1
        for step in ("tree", "update"):
            ratio = median(a / b for a, b in zip(times[step], times["list"], strict=True))
            met = met_or_missed(median(times[step]) < TARGET)
            command = f"`{' '.join(STEPS[step])}`"
            rows.append((graph, command, timing(times[step]), f"{ratio:.1f}", met))
    table(("Graph", "Command", "Seconds", "÷ `list`", f"Under {TARGET:.0f} s"), rows)
    return 0


def _history(graph: str) -> History:
    """Build a registry in which each skill needs the next and some later ones.

    With backtracking, `top` needs old versions of ten anchor skills, and every other skill's ten
    newest versions need a new version of one of them.
    """
    random, commits = Random(1), []
    for minor in range(VERSIONS):
        files = {}
        for at, name in enumerate(NAMES):
            later = NAMES[at + 2 :]
            chosen = NAMES[at + 1 : at + 2] + random.sample(later, min(NEEDS_EACH - 1, len(later)))
            needs = {other: f"^1.{random.randint(0, min(minor, USABLE))}" for other in chosen}
            if graph == "Backtracking" and minor > USABLE and name not in ANCHORS:
                needs[random.choice(ANCHORS)] = f"^1.{minor}"
            files |= _skill(name, minor, needs)
        commits.append(Commit(f"Release 1.{minor}", files))
    held = dict.fromkeys(ANCHORS if graph == "Backtracking" else (), f"<=1.{USABLE}")
    return History([*commits, Commit("Add top", _skill("top", 0, {NAMES[0]: "^1"} | held))], {})


def _skill(name: str, minor: int, needs: dict[str, str]) -> dict[str, File]:
    requires = ", ".join(f"{other}@{wanted}" for other, wanted in needs.items())
    text = (
        f"---\nname: {name}\ndescription: Use for {name}.\n"
        f'metadata:\n  version: "1.{minor}.0"\n  requires: "{requires}"\n---\nDo it.\n'
    )
    return {f"skills/{name}/SKILL.md": File(text.encode())}


def _check(graph: str, output: str) -> None:
    best = f"1.{USABLE if graph == 'Backtracking' else VERSIONS - 1}.0"
    skills = json.JSONDecoder().raw_decode(output, output.index("["))[0]
    found = {skill["name"]: skill["version"] for skill in skills}
    if found != dict.fromkeys(NAMES, best) | {"top": "1.0.0"}:
        raise RunError(f"{graph}: not every skill is at {best}")


if __name__ == "__main__":
    sys.exit(main())
