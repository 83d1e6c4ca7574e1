"""The long run: python -m tests.simulation --seed 1 --steps 100000"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

from tests.simulation import failures, lives

_LIVES_PER_SEED = 100_000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    add = parser.add_argument
    add("--seed", type=int, default=1, help="runs with different seeds can go side by side")
    add("--steps", type=int, default=100_000)
    add("--length", type=int, default=150, help="the steps of one life, in one fresh world")
    add("--keep-going", action="store_true", help="begin another life after a failure")
    add("--failures", type=Path, default=Path(tempfile.gettempdir(), "skillsync-simulation"))
    add("--replay", type=Path, metavar="FILE", help="take the steps of a saved failure again")
    add("--shorten", type=float, default=0, metavar="SECONDS", help="with --replay")
    options = parser.parse_args()
    with lives.Stage() as stage:
        return _replay(stage, options) if options.replay else _run(stage, options)


def _run(stage, options):
    started, failed = time.monotonic(), 0
    for seed in itertools.count(options.seed * _LIVES_PER_SEED):
        left = options.steps - stage.steps.total()
        if left <= 0 or (failed and not options.keep_going):
            break
        life = lives.generate(stage, seed, min(options.length, left))
        if life.failure is not None:
            failed += 1
            _report(life, seed, options)
        done = stage.steps.total()
        pace = (time.monotonic() - started) * 1000 / max(done, 1)
        print(f"{done} steps, {pace:.0f} ms each, {failed} failures", flush=True)
    for kind, count in stage.steps.most_common():
        print(f"{count:8} {kind:26}{stage.seconds[kind] * 1000 / count:5.0f} ms")
    print("Commands:", ", ".join(f"{count} {how}" for how, count in stage.exits.most_common()))
    return bool(failed)


def _report(life, seed, options):
    failures.save(life, path := options.failures / f"{seed}.json")
    if not options.keep_going:
        print(failures.story(life))
    print(f"FAILED life {seed}, {failures.headline(life)}")
    print(f"  its steps are in {path.with_suffix('.txt')}; to take them again:")
    print(f"  python -m tests.simulation --replay {path} --shorten 60")


def _replay(stage, options):
    life = failures.replay(stage, options.replay)
    if life.failure is None:
        print(f"All {len(life.steps)} steps passed")
        return 0
    if options.shorten:
        life = failures.shorten(life, options.shorten)
        failures.save(life, options.replay.with_suffix(".short.json"))
    print(failures.story(life))
    return 1


if __name__ == "__main__":
    sys.exit(main())
