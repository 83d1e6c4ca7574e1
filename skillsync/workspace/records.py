"""What this user's machine remembers of each workspace: the targets that it last wrote to."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.support import folders, formats
from skillsync.support.errors import Error
from skillsync.workspace.place import Workspace

_HINT = "Delete that file; `skillsync install` in its workspace writes it again."


class Record(NamedTuple):
    workspace: Workspace
    targets: tuple[Path, ...]
    data: dict[str, Any]


def load(workspace: Workspace) -> Record:
    return _read(_path(workspace)) or Record(workspace, (), {})


def save(record: Record) -> None:
    workspace = record.workspace
    known = {
        "root": str(workspace.root),
        "global": workspace.is_global,
        "targets": [str(path) for path in record.targets],
    }
    formats.write_json(_path(workspace), record.data | known)


def every() -> Iterator[Record]:
    for path in sorted(_folder().glob("*.json")):
        if record := _read(path):
            yield record


def check_unshared(workspace: Workspace, targets: Sequence[Path]) -> None:
    """Two workspaces in one target would each remove the other's skills."""
    for other in every() if targets else ():
        shared = set(other.targets) & set(targets)
        if shared and other.workspace != workspace and other.workspace.lock.exists():
            raise Error(
                f"{min(shared)} already holds the skills of the workspace {other.workspace.root}",
                "Install there instead, or choose another --target.",
            )


def _read(path: Path) -> Record | None:
    table = formats.read(path, _HINT)
    if table is None:
        return None
    workspace = Workspace(Path(table.need("root", str)), table.need("global", bool))
    return Record(workspace, tuple(map(Path, table.strings("targets"))), table.data)


def _folder() -> Path:
    return folders.data() / "workspaces"


def _path(workspace: Workspace) -> Path:
    return _folder() / f"{folders.key(workspace.root)}.json"
