"""`log` and `show` on a big registry, against a small one."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.common.report import met_or_missed, table, timing
from benchmarks.common.sandbox import Run, RunError, Sandbox
from benchmarks.registries.history import SAMPLE, SAMPLE_REVISIONS

RATIO_TARGET = 1.5
EXPECTED_WORD = {"log": f"r{SAMPLE_REVISIONS}", "show": SAMPLE}


def first_use(skillsync: Path, box: Sandbox, url: str) -> dict[str, Run]:
    """Add the registry and read it once. Between them, these commands fetch and index it."""
    runs = {
        "cold `registry add`": box.run(str(skillsync), "registry", "add", "big", url),
        "first `log`": _read(skillsync, box, "log"),
        "first `show`": _read(skillsync, box, "show"),
    }
    revisions = json.loads(box.run(str(skillsync), "log", SAMPLE, "--json").output)
    if len(revisions) != SAMPLE_REVISIONS:
        raise RunError(f"`log` gave {len(revisions)} revisions, not {SAMPLE_REVISIONS}")
    return runs


def compare_warm(skillsync: Path, small: Sandbox, big: Sandbox, rounds: int) -> dict[str, Run]:
    """Print the ratios, and return each command's run with most memory on the big registry."""
    runs: dict[tuple[str, Sandbox], list[Run]] = defaultdict(list)
    for number in range(rounds):
        for command in EXPECTED_WORD:
            for box in (big, small) if number % 2 else (small, big):
                runs[command, box].append(_read(skillsync, box, command))

    rows = []
    for command in EXPECTED_WORD:
        few, many = ([run.seconds for run in runs[command, box]] for box in (small, big))
        ratio = median(many) / median(few)
        judgement = [
            f"{ratio:.2f}",
            f"at most {RATIO_TARGET}",
            met_or_missed(ratio <= RATIO_TARGET),
        ]
        rows.append([f"`{command}`", timing(few), timing(many), *judgement])
    table(("Warm command", "Small registry", "This registry", "Ratio", "Target", "Result"), rows)
    return {
        f"warm `{command}`": max(runs[command, big], key=lambda run: run.peak_bytes)
        for command in EXPECTED_WORD
    }


def _read(skillsync: Path, box: Sandbox, command: str) -> Run:
    run = box.run(str(skillsync), command, SAMPLE)
    if EXPECTED_WORD[command] not in run.output:
        raise RunError(f"`{command} {SAMPLE}` did not print {EXPECTED_WORD[command]}")
    return run
