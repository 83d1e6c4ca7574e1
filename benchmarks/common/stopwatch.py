"""Run a command and record its times and peak memory: `stopwatch.py REPORT COMMAND...`.

This is a small process of its own because a child's peak RSS starts at its parent's, and the
harness holds whole registries in memory.
"""

import os
import sys
import time


def main(report: str, *command: str) -> int:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - start
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:
        print(seconds, usage.ru_utime + usage.ru_stime, peak_bytes, file=file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
