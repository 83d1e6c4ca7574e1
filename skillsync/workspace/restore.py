"""Bringing a rescue back."""

import os
from pathlib import Path

from skillsync.support import locks
from skillsync.support.errors import Error
from skillsync.workspace import rescue
from skillsync.workspace.rescue import Rescue
from skillsync.workspace.staging import Staging


def restore(saved: Rescue, to: Path | None, *, dry_run: bool = False) -> Path:
    """Into a new folder, or back where it came from, rescuing any newer work there first."""
    if to is not None:
        if os.path.lexists(to) and not (to.is_dir() and not any(to.iterdir())):
            raise Error(f"{to} already exists", "Give a new or empty folder to --to.")
        if not dry_run:
            to.mkdir(parents=True, exist_ok=True)
            rescue.copy(saved.content, to)
        return to
    if not saved.origin.parent.is_dir():
        raise Error(f"{saved.origin.parent} no longer exists", "Restore elsewhere with --to DIR.")
    if not dry_run:
        with locks.holding_folder(saved.workspace):
            put_back(saved, saved.origin, saved.workspace)
    return saved.origin


def put_back(saved: Rescue, place: Path, workspace: Path) -> None:
    staging = Staging(place.parent, workspace)
    staging.recover()
    try:
        built = Path(staging.scratch(place.name))
        built.mkdir()
        rescue.copy(saved.content, built, durable=True)
        staging.put(place.name)
    finally:
        staging.close()
