"""Running a command in one workspace, or with --recursive in each at and below this folder."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from skillsync.cli import output
from skillsync.support import once, words
from skillsync.support.errors import Failure
from skillsync.workspace.state import location
from skillsync.workspace.state.location import Workspace

Rows = list[dict[str, Any]]
PrintRows = Callable[[Rows], None]
Work = Callable[[Workspace, PrintRows], int]
"""Runs a command in a workspace, passes on its rows for --json, and returns its exit code."""


def workspaces(*, is_global: bool) -> list[Workspace]:
    """Return the workspaces that --recursive stands for."""
    from skillsync.workspace.state import nesting  # it starts Git, which an idle install need not

    if is_global:
        raise click.UsageError("--recursive looks for projects, so it cannot go with -g.")
    return nesting.at_and_below(Path.cwd())


def run(work: Work, *, is_recursive: bool, is_global: bool, as_json: bool) -> int:
    """Do `work` in the workspaces that the flags name, and return the exit code."""
    if is_recursive:
        return run_in_each(work, workspaces(is_global=is_global), as_json=as_json)
    return work(location.find(is_global=is_global), output.as_json)


def run_in_each(work: Work, found: Sequence[Workspace], *, as_json: bool) -> int:
    """Do `work` in every workspace, whichever fail, and report on them as one."""
    rows: Rows = []
    failed = []
    with once.remembering():
        for workspace in found:
            label = output.path(workspace.root)
            if not as_json:
                gap = "" if workspace is found[0] else "\n"
                output.line(f"{gap}In {output.one_line(label)}:", bold=True)
            with output.about(label):
                own, code = _attempt(work, workspace)
            rows += [{"workspace": str(workspace.root)} | row for row in own]
            if code:
                failed.append(label)
    if as_json:
        output.as_json(rows)
    if failed:
        output.error(
            f"{len(failed):,} of {words.count(len(found), 'workspace')} failed: "
            f"{words.some(failed)}",
            f"To run a command in just one, start it with `skillsync -C {shlex.quote(failed[0])}`.",
        )
    return int(bool(failed))


def _attempt(work: Work, workspace: Workspace) -> tuple[Rows, int]:
    """Return a workspace's rows and exit code. If it fails as a whole, a row says so."""
    rows: Rows = []
    try:
        return rows, work(workspace, rows.extend)
    except Failure as error:
        failure = error
    except OSError as error:
        failure = output.explain(error)
    output.error(failure.message, failure.hint)
    return [*rows, {"name": "*", "problem": str(failure)}], 1
