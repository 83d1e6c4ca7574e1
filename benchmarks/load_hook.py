"""Measure the hook that counts a skill's load, beside a Python that does nothing.

Exits with 1 if the hook's median is over 100 ms, or if a load is not recorded.
"""

import json
import shlex
import sys
from pathlib import Path
from statistics import median

from benchmarks.common.options import add_count, basic_parser
from benchmarks.common.report import machine, met_or_missed, paragraph, table, timing
from benchmarks.common.sandbox import RunError, Sandbox, sandbox

TARGET_SECONDS = 0.1
BASELINE = "`python -c pass`"
FILES = {"A skill of 2 files": 2, "A skill of 500 files": 500}


def main() -> int:
    parser = basic_parser(__doc__)
    add_count(parser, "--rounds", 50, "timed rounds")
    options = parser.parse_args()
    paragraph(machine(options.skillsync))
    paragraph(
        "Seconds for the whole command that `setup claude` writes, with its shell: median "
        f"(fastest to slowest) of {options.rounds} interleaved rounds. The baseline is {BASELINE}, "
        "with the same Python and shell."
    )
    try:
        with sandbox(options.timeout) as box:
            times = _measure(box, str(options.skillsync), options.rounds)
    except RunError as error:
        paragraph(f"**Failed:** {error}")
        return 1
    bare = times.pop(BASELINE)
    table(
        ("Load", "Hook", "Baseline", "Ratio", "Target", "Result"),
        ([kind, *_cost(seconds, bare)] for kind, seconds in times.items()),
    )
    return 0 if all(map(_is_quick, times.values())) else 1


def _measure(box: Sandbox, skillsync: str, rounds: int) -> dict[str, list[float]]:
    payloads = {kind: _installed(box, skillsync, count) for kind, count in FILES.items()}
    box.call(skillsync, "setup", "claude")
    [group] = json.loads((box.home / ".claude/settings.json").read_text())["hooks"]["PostToolUse"]
    hook = group["hooks"][0]["command"]
    python = next(word for word in shlex.split(hook) if word.startswith("/"))
    lines = {kind: f"exec <{shlex.quote(str(file))}; {hook}" for kind, file in payloads.items()}
    lines[BASELINE] = f"{shlex.quote(python)} -c pass || true"
    times = {kind: [] for kind in lines}
    for _ in range(rounds):
        for kind, line in lines.items():
            times[kind].append(box.run("sh", "-c", line).seconds)
    recorded = len(list(box.home.glob("**/skillsync/loads/*.json")))
    if recorded != rounds * len(FILES):
        raise RunError(f"{recorded} of {rounds * len(FILES)} loads were recorded")
    return times


def _installed(box: Sandbox, skillsync: str, files: int) -> Path:
    """Install a skill of so many files, and return a file with the payload of its load."""
    name = f"files-{files}"
    folder = box.home / name
    folder.mkdir()
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Use it.\n---\n\nDo it.\n")
    for number in range(1, files):
        (folder / f"{number}.md").write_text(f"Page {number}\n")
    box.call(skillsync, "install", name, "--from", str(folder), "--target", "claude")
    payload = {"cwd": str(box.project), "tool_name": "Skill", "tool_input": {"skill": name}}
    file = folder.with_suffix(".json")
    file.write_text(json.dumps(payload))
    return file


def _cost(hook: list[float], bare: list[float]) -> list[str]:
    ratio, result = median(hook) / median(bare), met_or_missed(_is_quick(hook))
    return [timing(hook), timing(bare), f"{ratio:.1f}", f"under {TARGET_SECONDS}", result]


def _is_quick(seconds: list[float]) -> bool:
    return median(seconds) < TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
