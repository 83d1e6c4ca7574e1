"""The first indexing of a registry in one flat folder, against the same in many folders."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.common.report import met_or_missed, table
from benchmarks.common.sandbox import Run, RunError, Sandbox, sandbox
from benchmarks.registries.history import SAMPLE

RATIO_TARGET = 1.5


class FirstIndexing(NamedTuple):
    """The seconds that one layout takes."""

    with_fetch: float
    alone: float
    clone: float


def index_again(skillsync: Path, box: Sandbox) -> Run:
    """Delete the index of a registry that has been fetched, and have it made without a fetch."""
    indexes = list(box.home.rglob("index-*.sqlite"))
    if not indexes:
        raise RunError("the cache holds no index")
    for index in indexes:
        index.unlink()
    return box.run(str(skillsync), "log", SAMPLE, "--offline")


def clone(url: str, timeout: float) -> Run:
    with sandbox(timeout) as box:
        return box.run("git", "clone", "--bare", url, "clone.git")


def compare_layouts(folders: FirstIndexing, flat: FirstIndexing) -> None:
    labels = ("Fetching and indexing", "Indexing alone", "`git clone --bare`")
    rows = []
    for label, many, one in zip(labels, folders, flat, strict=True):
        judgement = [f"at most {RATIO_TARGET}", met_or_missed(one / many <= RATIO_TARGET)]
        figures = [f"{many:.1f}", f"{one:.1f}", f"{one / many:.2f}"]
        rows.append([label, *figures, *(["", ""] if label == labels[-1] else judgement)])
    table(("Seconds, one run", "In folders", "In one folder", "Ratio", "Target", "Result"), rows)
