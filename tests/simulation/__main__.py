"""The long run: python -m tests.simulation --seed 1 --steps 100000"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import keep_scratch_in_memory
from tests.simulation import episodes, failures

_EPISODES_PER_SEED = 100_000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    add = parser.add_argument
    add("--seed", type=int, default=1, help="runs with different seeds can go side by side")
    add("--steps", type=int, default=100_000)
    add("--length", type=int, default=150, help="the steps of one episode, in a fresh world")
    add("--keep-going", action="store_true", help="begin another episode after a failure")
    add("--failures", type=Path, default=Path(tempfile.gettempdir(), "skillsync-simulation"))
    add("--replay", type=Path, metavar="FILE", help="take the steps of a saved failure again")
    add("--shorten", type=float, default=0, metavar="SECONDS", help="with --replay")
    options = parser.parse_args()
    keep_scratch_in_memory()
    with episodes.Simulation() as simulation:
        return _replay(simulation, options) if options.replay else _run(simulation, options)


def _run(simulation, options):
    started, failed = time.monotonic(), 0
    for seed in itertools.count(options.seed * _EPISODES_PER_SEED):
        left = options.steps - simulation.steps.total()
        if left <= 0 or (failed and not options.keep_going):
            break
        episode = episodes.generate(simulation, seed, min(options.length, left))
        if episode.failure is not None:
            failed += 1
            _report(episode, seed, options)
        done = simulation.steps.total()
        pace = (time.monotonic() - started) * 1000 / max(done, 1)
        print(f"{done} steps, {pace:.0f} ms each, {failed} failures", flush=True)
    for kind, count in simulation.steps.most_common():
        print(f"{count:8} {kind:26}{simulation.seconds[kind] * 1000 / count:5.0f} ms")
    for title, counts in (("People", simulation.people), ("Commands", simulation.exits)):
        print(f"{title}:", ", ".join(f"{count} {what}" for what, count in counts.most_common()))
    print(f"Steps under a roll-out rule: {simulation.under_rule}")
    return bool(failed)


def _report(episode, seed, options):
    failures.save(episode, path := options.failures / f"{seed}.json")
    if not options.keep_going:
        print(failures.transcript(episode))
    print(f"FAILED episode {seed}, {failures.headline(episode)}")
    print(f"  its steps are in {path.with_suffix('.txt')}; to take them again:")
    print(f"  python -m tests.simulation --replay {path} --shorten 60")


def _replay(simulation, options):
    episode = failures.replay(simulation, options.replay)
    if episode.failure is None:
        print(f"All {len(episode.steps)} steps passed")
        return 0
    if options.shorten:
        episode = failures.shorten(episode, options.shorten)
        failures.save(episode, options.replay.with_suffix(".short.json"))
    print(failures.transcript(episode))
    return 1


if __name__ == "__main__":
    sys.exit(main())
