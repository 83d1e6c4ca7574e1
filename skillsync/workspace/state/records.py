"""What this user's machine remembers of each workspace in which they have installed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.skill import pin
from skillsync.support import events, folders, formats
from skillsync.support.errors import Error
from skillsync.support.formats import Table
from skillsync.workspace.state import location, lock
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock_entry import LockEntry

_HINT = "Delete that file; `skillsync install` in its workspace writes it again."


class Override(NamedTuple):
    """A revision that sync put in place of the lock's. It lapses when what it replaced changes."""

    entry: LockEntry
    base: str | None
    """The lock entry that it replaces; None for a skill that the lock lacks."""
    forced: bool
    """Chosen only because the lock's revision is yanked."""
    replaces: str | None = None
    """The name that the manifest and the lock still have for a renamed skill."""


@dataclass(frozen=True)
class Record:
    workspace: Workspace
    targets: tuple[Path, ...] = ()
    mount: str | None = None
    frozen: bool = False
    frozen_targets: tuple[str, ...] = ()
    overrides: dict[str, Override] = field(default_factory=dict)
    held: dict[str, str] = field(default_factory=dict)
    """Why the last sync kept each skill back."""
    followed: dict[str, str] = field(default_factory=dict)
    """The last commit followed in each registry, by which a rewritten branch is noticed."""
    approved: tuple[str, ...] = ()
    """Trees that have been installed here, oldest first."""
    allowed_findings: tuple[str, ...] = ()
    inode: int | None = None
    """Of the workspace's folder, by which it is known again under another name."""
    disabled: frozenset[str] = frozenset()
    """The skills that this user has switched off."""
    yielded: dict[Path, str] = field(default_factory=dict)
    """The user's own copies that are left out for a project's sake, each with its hash."""
    data: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def is_gone(self) -> bool:
        """Whether the workspace was deleted or moved, and is not just on an unmounted disk."""
        try:
            self.workspace.root.stat()  # from Python 3.14, `exists` takes a denial for absence
        except (FileNotFoundError, NotADirectoryError):
            return os.path.ismount(self.mount or os.sep)
        return False


def load(workspace: Workspace) -> Record:
    return read(path_of(workspace)) or Record(workspace)


def of_user() -> Record:
    """Return the record of the user's own workspace, which says where its targets really are."""
    return load(location.find(is_global=True))


def save(record: Record) -> None:
    workspace = record.workspace
    overrides = {
        name: entry.pin.as_json()
        | {"base": base, "requested": entry.requested, "forced": forced}
        | ({"dependencies": list(entry.requires)} if entry.requires else {})
        | ({"replaces": replaces} if replaces else {})
        for name, (entry, base, forced, replaces) in record.overrides.items()
    }
    known = {
        "root": str(workspace.root),
        "global": workspace.is_global,
        "claude_folder": workspace.claude_folder,
        "mount": record.mount,
        "inode": record.inode,
        "targets": [str(path) for path in record.targets],
        "frozen": record.frozen,
        "frozen_targets": list(record.frozen_targets),
        "stand_ins": overrides,
        "held": record.held,
        "followed": record.followed,
        "approved": list(record.approved),
        "allowed_findings": list(record.allowed_findings),
        "disabled": sorted(record.disabled),
        "yielded": {str(copy): sha256 for copy, sha256 in record.yielded.items()},
    }
    formats.write_json(path_of(workspace), record.data | known)


def forget(record: Record) -> None:
    path_of(record.workspace).unlink(missing_ok=True)
    with suppress(OSError):
        known_copies_path(record.workspace).unlink()


def every() -> Iterator[Record]:
    """Yield every record, warning of a damaged one and going on."""
    for path in sorted(folder().glob("[!.]*.json")):
        try:
            if record := read(path):
                yield record
        except Error as error:
            events.warn(str(error))


def mount_of(root: Path) -> str:
    return str(next((p for p in (root, *root.parents) if os.path.ismount(p)), root.anchor))


def read(path: Path) -> Record | None:
    table = formats.read(path, _HINT)
    if table is None:
        return None
    root, overrides = Path(table.need("root", str)), table.table("stand_ins")
    return Record(
        Workspace(root, table.need("global", bool), table.get("claude_folder", str)),
        tuple(map(Path, table.strings("targets"))),
        table.get("mount", str),
        bool(table.get("frozen", bool)),
        table.strings("frozen_targets"),
        {name: _override(overrides.table(name)) for name in overrides.data},
        _texts(table.table("held")),
        _texts(table.table("followed")),
        table.strings("approved"),
        table.strings("allowed_findings"),
        table.get("inode", int),
        frozenset(table.strings("disabled")),
        {Path(copy): sha256 for copy, sha256 in _texts(table.table("yielded")).items()},
        table.data,
    )


def folder() -> Path:
    return folders.data() / "workspaces"


def path_of(workspace: Workspace) -> Path:
    return folder() / f"{folders.key(workspace.root)}.json"


def known_copies_path(workspace: Workspace) -> Path:
    return folders.cache() / "copies" / path_of(workspace).name


def _override(table: Table) -> Override:
    entry = LockEntry(pin.read(table), table.need("requested", str), lock.read_requirements(table))
    is_forced = bool(table.get("forced", bool))
    return Override(entry, table.get("base", str), is_forced, table.get("replaces", str))


def _texts(table: Table) -> dict[str, str]:
    return {key: table.need(key, str) for key in table.data}
