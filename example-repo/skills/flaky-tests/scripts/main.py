from itertools import pairwise

import skillsync

RUNS_KEPT = 20
FLIPS = 3


def main(data, state):
    tests, failed = state["tests"], set(data.get("failed", ()))
    # A test in both lists failed and then passed on a retry.
    for letter, names in (("F", failed), ("P", set(data.get("passed", ())))):
        for name in names:
            tests[name] = (tests.get(name, "") + letter)[-RUNS_KEPT:]
    flaky = {
        name for name, runs in tests.items() if sum(a != b for a, b in pairwise(runs)) >= FLIPS
    }
    return {"flaky": sorted(flaky), "failing": sorted(failed - flaky)}, state


if __name__ == "__main__":
    skillsync.entry(main, stateful=True)
