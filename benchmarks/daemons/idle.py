"""What the daemon costs while nothing happens, beside `sync --all` run as often as it polls."""

import os
import time
from pathlib import Path

from benchmarks.common.report import megabytes, met_or_missed
from benchmarks.daemons.latency import Workspaces
from benchmarks.daemons.process import Daemon

HEADER = ("Registry", "Idle", "Daemon", "`sync --all` each interval", "Ratio", "Target", "Result")
CPU_TARGET = 0.005
MEMORY_TARGET = 80_000_000


def measure(installed: Workspaces, seconds: int) -> list[list[str]]:
    with Daemon(Path(installed.skillsync), installed.box) as daemon:
        daemon.settle()
        interval = daemon.status()["interval"]
        start, usages = time.monotonic(), [daemon.usage()]
        while time.monotonic() - start < seconds:
            time.sleep(1)
            usages.append(daemon.usage())
        cpu = (usages[-1].cpu_seconds - usages[0].cpu_seconds) / (time.monotonic() - start)
    memory = max(usage.rss_bytes for usage in usages)

    before = _children_cpu()
    sync = installed.box.run(installed.skillsync, "sync", "--all")
    sync_cpu = (_children_cpu() - before) / interval
    return [
        [
            f"CPU with children, {seconds} s at a {interval:g} s interval",
            *(f"{cpu:.2%}", f"{sync_cpu:.2%}", f"{cpu / sync_cpu:.2f}"),
            *(f"under {CPU_TARGET:.1%} of a core", met_or_missed(cpu < CPU_TARGET)),
        ],
        [
            "Largest RSS, MB",
            *(megabytes(memory), megabytes(sync.peak_bytes), f"{memory / sync.peak_bytes:.2f}"),
            *(f"under {megabytes(MEMORY_TARGET)}", met_or_missed(memory < MEMORY_TARGET)),
        ],
    ]


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
