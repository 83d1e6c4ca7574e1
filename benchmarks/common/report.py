"""Markdown on standard output, progress on standard error."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    paragraph("\n".join(f"| {' | '.join(line)} |" for line in lines))


def timing(seconds: Sequence[float]) -> str:
    return f"{median(seconds):.3f} ({min(seconds):.3f} to {max(seconds):.3f})"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.2f}" if count < 10e6 else f"{count / 1e6:.0f}"


def met_or_missed(met: bool) -> str:
    return "met" if met else "**missed**"


def machine(skillsync: Path, *other_versions: str) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    versions = [_version(str(skillsync)), _version("git"), f"Python {platform.python_version()}"]
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.release()}; {'; '.join([*versions, *other_versions])}."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def _version(program: str) -> str:
    done = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    return done.stdout.partition("\n")[0] or f"{Path(program).name} of unknown version"
