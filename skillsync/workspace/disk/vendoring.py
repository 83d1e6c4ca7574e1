"""Making sure that Git takes every file of a vendored skill, whatever the project ignores."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skillsync.git import work_tree
from skillsync.git.work_tree import IgnoreLevel, WorkTree
from skillsync.skill import ignore, paths
from skillsync.workspace.disk import on_disk


def unignoring_lines(target: Path, names: Iterable[str]) -> list[str]:
    """Return lines for the target's `.gitignore` that let through what the project's rules hide.

    They name just the skills' own files, so that whatever a skill saves beside them stays ignored.
    """
    checkout = work_tree.find(target)
    if checkout is None:
        return []
    levels = checkout.ignore_levels(target, personal=False)
    return [line for name in names for line in _lines(checkout, levels, target, name)]


def still_ignored(target: Path) -> set[str]:
    """Return the files in a target that Git ignores and does not track."""
    checkout = work_tree.find(target)
    options = ("--others", "--ignored", "--exclude-standard")
    return set(checkout.files(target, *options)) if checkout else set()


def _lines(checkout: WorkTree, levels: list[IgnoreLevel], target: Path, name: str) -> Iterator[str]:
    installed = on_disk.marker_in(target / name)  # the plan reports a damaged one
    files = {f"{name}/{path}" for path in (*installed.files, paths.MARKER)} if installed else set()
    folders = set(paths.folders_of(files))
    budget, hidden = ignore.IgnoreBudget(), set()
    for path in sorted(files | folders):
        is_folder = path in folders
        rules = (
            rule
            for prefix, level in levels
            for rule in level.matching(checkout.fold(paths.join(prefix, path)), is_folder, budget)
        )
        deciding = next(rules, None)
        if paths.parent(path) in hidden or (deciding and deciding.ignores):
            hidden.add(path)
            pattern = "/" + re.sub(r"[\[*? ]", r"\\\g<0>", path)
            yield from (f"!{pattern}/", f"{pattern}/*") if is_folder else (f"!{pattern}",)
