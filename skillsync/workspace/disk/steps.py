"""One step of a plan: the state of a copy, and the action that makes it what is wanted."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from skillsync.skill.marker import Marker
from skillsync.skill.pin import Pin
from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.workspace.disk.survey import Survey
from skillsync.workspace.state.targets import Target

State = Literal["ok", "modified", "missing", "editing"]
Action = Literal[
    "none",
    "install",
    "update",
    "repair",
    "take-over",
    "adopt",
    "remove",
    "release",
    "keep",
    "refuse",
]
WRITES = ("install", "update", "repair", "take-over", "adopt")


class Tracked(Error):
    """A skill cannot be managed where it is, because the project's repository holds it."""

    def __init__(self, folder: Path, files: Collection[str]) -> None:
        named = words.some(sorted(str(folder / path) for path in files), 3)
        super().__init__(
            f"the project's Git repository tracks {named}, so {folder.name} is left alone",
            f"To have skillsync manage it, run `git rm -r --cached {folder}` and commit that. To "
            "commit installed skills, set `vendor = true`.",
        )


class Step(NamedTuple):
    target: Target
    name: str
    action: Action
    state: State
    wanted: Pin | None
    installed: Marker | None = None
    found: Survey | None = None
    refusal: Error | None = None
    for_good: bool = False
    """Whether a person named this skill to be rid of it."""

    @property
    def path(self) -> Path:
        return self.target.path / self.name

    @property
    def is_draft(self) -> bool:
        """Whether this copy is left as it is, with a person's edit in it."""
        return self.action == "keep" or (self.state == "editing" and not self.changes_disk)

    @property
    def added(self) -> list[str]:
        """The files in a copy that are neither the revision's nor saved there before its edit."""
        if not (self.installed and self.found):
            return []
        return [path for path in self.found.foreign if path not in (self.installed.editing or ())]

    @property
    def changes_disk(self) -> bool:
        return self.action in WRITES or self.action in ("remove", "release")
