"""Publishing files that arrive in memory, exactly as if they had been a folder."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from skillsync.registry.publish import publish
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.read.pool import Pool
from skillsync.skill import folder, limits, marker, package, paths, stamp
from skillsync.skill.metadata import summary
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error

_ORIGINS = {paths.MARKER: marker.read, paths.STAMP: stamp.read_tree}
"""The files that say which revision an upload started from, and how each is read."""


def publish_files(
    content: Package, options: PublishOptions, pool: Pool | None = None
) -> PublishResult:
    sent = content
    content = {path: file for path, file in sent.items() if path not in _ORIGINS}
    _check_paths(content)
    name = name_of(content)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        folder.write(root, content)
        for path in sent.keys() & _ORIGINS.keys():
            _keep_origin(root / path, sent[path].data)

        def plain(text: str) -> str:
            return text.replace(scratch + os.sep, "")

        try:
            with events.listening(_Reworded(events.listener(), plain)):
                return publish.publish([root], replace(options, temporary=True), pool)
        except Error as error:
            error.message, error.hint = plain(error.message), plain(error.hint)
            raise


def name_of(content: Package) -> str:
    """There is no folder whose name could stand in for a missing one."""
    main = package.skill_file(content)
    if main is None:
        raise BadSkill("there is no SKILL.md among the files", "Add one, at the top level.")
    if len(content[main].data) > limits.SKILL_FILE_BYTES:
        most = limits.SKILL_FILE_BYTES >> 20
        raise BadSkill(f"{main} is over the limit of {most} MiB", "Move detail to references.")
    about = summary.read(content[main].data, "")
    if about.front.fields and not about.front.fields.get("name"):
        raise BadSkill(f"{main} has no `name`", "Add one to its front matter.")
    if problem := about.fatal(main):
        raise BadSkill(problem, "Mend that and publish again.")
    return about.name


def _keep_origin(file: Path, data: bytes) -> None:
    """Write a marker or a stamp for `publish` to read. A damaged one tells no base, so it goes."""
    file.write_bytes(data)
    try:
        _ORIGINS[file.name](file.parent, file.parent.name)
    except Error:
        file.unlink()


def _check_paths(content: Package) -> None:
    """Before anything is written, since the paths come from outside."""
    budget = limits.Budget()
    for path, file in content.items():
        budget.visit(path)
        budget.add_file(len(file.data))
    paths.check_all(content)


class _Reworded(events.Listener):
    """Stays as interactive as the caller, or Git could not ask for a password."""

    def __init__(self, inner: events.Listener, reword: Callable[[str], str]) -> None:
        self._inner = inner
        self._reword = reword
        self.interactive = inner.interactive

    def note(self, text: str) -> None:
        self._inner.note(self._reword(text))

    def warn(self, text: str) -> None:
        self._inner.warn(self._reword(text))

    def progress(self, label: str, done: int, total: int) -> None:
        self._inner.progress(label, done, total)

    def confirm(self, question: str) -> bool:
        return self._inner.confirm(self._reword(question))
