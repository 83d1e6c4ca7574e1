"""The proposals that were made from installed copies on this machine, and how each has ended."""

import time
from pathlib import Path
from typing import NamedTuple

from skillsync.support import clock, events, folders, formats
from skillsync.support.errors import Error

_HINT = "Delete that file; `skillsync proposals list` still shows the proposal."
_SHOWN_SECONDS = 7 * 24 * 3600


class ProposedEdit(NamedTuple):
    workspace: Path
    name: str
    repository: str
    id: str
    commit: str
    sha256: str
    """Of the copy when it was proposed, by which later work is noticed."""
    ending: str | None = None
    """How it was closed unmerged, in words. None while it is open."""
    settled: str | None = None
    """When sync acted on the ending. It does so once, so that the work can be opened again."""
    told: bool = False
    """Whether a person, and not only the daemon, has seen sync report the ending."""

    @property
    def summary(self) -> str:
        return f"your proposal {self.id} {self.ending or 'is waiting for review'}"

    def note(self, state: str) -> str | None:
        """Return what `status` says of it beside a copy in this state."""
        return self.summary if state == "editing" or not self.is_old else None

    @property
    def is_old(self) -> bool:
        """Whether it was settled too long ago to be worth showing beside a managed copy."""
        since = clock.format_time(time.time() - _SHOWN_SECONDS)
        return self.settled is not None and self.settled < since


def every() -> list[ProposedEdit]:
    """Return them all. A damaged file is warned of, and stops no workspace from being synced."""
    found = []
    for file in sorted(_folder().glob("[!.]*.json")):
        try:
            if table := formats.read(file, _HINT):
                found.append(_from_table(table))
        except Error as error:
            events.warn(str(error))
    return found


def of_workspace(root: Path) -> dict[str, ProposedEdit]:
    return {one.name: one for one in every() if one.workspace == root}


def save(edit: ProposedEdit) -> None:
    data = edit._asdict() | {"workspace": str(edit.workspace)}
    formats.write_json(_path(edit.workspace, edit.name), data)


def forget(root: Path, name: str) -> None:
    _path(root, name).unlink(missing_ok=True)


def follow_move(old: Path, new: Path) -> None:
    """Keep a workspace's proposals with it when its folder has moved."""
    for edit in of_workspace(old).values():
        save(edit._replace(workspace=new))
        forget(old, edit.name)


def _from_table(table: formats.Table) -> ProposedEdit:
    return ProposedEdit(
        workspace=Path(table.need("workspace", str)),
        name=table.need("name", str),
        repository=table.need("repository", str),
        id=table.need("id", str),
        commit=table.need("commit", str),
        sha256=table.need("sha256", str),
        ending=table.get("ending", str),
        settled=table.get("settled", str),
        told=bool(table.get("told", bool)),
    )


def _folder() -> Path:
    return folders.data() / "proposed"


def _path(root: Path, name: str) -> Path:
    return _folder() / f"{folders.key(root, name)}.json"
