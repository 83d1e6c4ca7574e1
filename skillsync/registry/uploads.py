"""Publishing files that arrive in memory, exactly as if they had been a folder."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from skillsync.registry import publish
from skillsync.registry.pool import Pool
from skillsync.registry.publish import Options, Result
from skillsync.skill import folder, limits, package, paths, summary
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error


def publish_files(content: Package, options: Options, pool: Pool | None = None) -> Result:
    content = {path: file for path, file in content.items() if path != paths.MARKER}
    _check_paths(content)
    main = package.skill_file(content)
    if main is None:
        raise BadSkill("there is no SKILL.md among the files", "Add one, at the top level.")
    name = summary.read(content[main].data, "").name
    if name == "unnamed" and not summary.read(content[main].data, name).fatal():
        raise BadSkill("SKILL.md has no `name`", "Add one to its front matter.")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        folder.write(root, content)

        def plain(text: str) -> str:
            return text.replace(scratch + os.sep, "")

        try:
            with events.listening(_Reworded(events.listener(), plain)):
                return publish.publish([root], replace(options, remember=False), pool)
        except Error as error:
            error.message, error.hint = plain(error.message), plain(error.hint)
            raise


def _check_paths(content: Package) -> None:
    """Before anything is written, since the paths come from outside."""
    budget, held = limits.Budget(), dict[str, dict[tuple[str, bool], None]]()
    for path, file in content.items():
        budget.visit(path)
        budget.add_file(len(file.data))
        parts = path.split("/")
        for depth, part in enumerate(parts):
            held.setdefault("/".join(parts[:depth]), {})[part, depth == len(parts) - 1] = None
    for place, entries in held.items():
        paths.check_folder(place, (name for name, _ in entries))


class _Reworded(events.Listener):
    def __init__(self, inner: events.Listener, reword: Callable[[str], str]) -> None:
        self._inner = inner
        self._reword = reword

    def note(self, text: str) -> None:
        self._inner.note(self._reword(text))

    def warn(self, text: str) -> None:
        self._inner.warn(self._reword(text))
