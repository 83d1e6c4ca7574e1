"""Publishing files that arrive in memory, exactly as if they had been a folder."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from skillsync.registry import publish
from skillsync.registry.pool import Pool
from skillsync.registry.publish import Options, Result
from skillsync.skill import folder, limits, marker, package, paths, summary
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error


def publish_files(content: Package, options: Options, pool: Pool | None = None) -> Result:
    sent = content.get(paths.MARKER)
    content = {path: file for path, file in content.items() if path != paths.MARKER}
    _check_paths(content)
    name = name_of(content)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        folder.write(root, content)
        if sent:
            _keep_marker(root, sent.data)

        def plain(text: str) -> str:
            return text.replace(scratch + os.sep, "")

        try:
            with events.listening(_Reworded(events.listener(), plain)):
                return publish.publish([root], replace(options, remember=False), pool)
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


def _keep_marker(root: Path, data: bytes) -> None:
    """It tells `publish` which revision these files started from. A damaged one tells nothing."""
    (root / paths.MARKER).write_bytes(data)
    try:
        marker.read(root, root.name)
    except Error:
        (root / paths.MARKER).unlink()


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
