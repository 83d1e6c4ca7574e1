"""A workspace, for a program."""

import os
from collections.abc import Sequence
from pathlib import Path

from skillsync.api.edge import Registry, as_text, public
from skillsync.api.values import Copy, build
from skillsync.support import events
from skillsync.support.errors import Error, Failure
from skillsync.workspace.commands import operations, status, sync
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.state import location


class Workspace:
    """The project around `path`, or with `user` the user's own workspace, as `-g` is."""

    @public
    def __init__(self, path: str | os.PathLike[str] = ".", *, user: bool = False) -> None:
        if not os.path.isdir(path):
            raise Error(f"{path} is not a folder", "Give a folder in the project.")
        self._place = location.find(is_global=user, start=Path(path))

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    @property
    def root(self) -> Path:
        """The folder of the manifest and the lock."""
        return self._place.root

    @public
    def install(
        self,
        *refs: str,
        registry: Registry = None,
        targets: Sequence[str] = (),
        frozen: bool = False,
        offline: bool = False,
    ) -> list[Copy]:
        """Install and lock `refs`, or with none make the copies match the lock."""
        chosen = [targets] if isinstance(targets, str) else targets
        options = InstallOptions(chosen, frozen, offline)
        _check([operations.install(self._place, options, refs, source=as_text(registry))], [])
        return self.status()

    @public
    def sync(self) -> list[Copy]:
        """Repair the copies, move them to the newest allowed, and share outcomes."""
        done = sync.run([self._place])
        _check(list(done.reports.values()), done.errors)
        return self.status()

    @public
    def status(self) -> list[Copy]:
        """Return every copy. Changes nothing, and asks no registry."""
        found = status.status(self._place)
        rows = ((copy, copy.as_json(found.manifest)) for copy in found.copies)
        return [build(Copy, facts, location=copy.step.path) for copy, facts in rows]


def _check(reports: list[Report], errors: list[Failure]) -> None:
    """Raise the first failure that makes the command exit 1, and log the other problems."""
    problems = [problem for report in reports for problem in report.problems]
    failures = [*errors, *(problem.error for problem in problems if problem.fails)]
    for error in (*failures[1:], *(problem.error for problem in problems if not problem.fails)):
        events.warn(str(error))
    if failures:
        raise failures[0]
