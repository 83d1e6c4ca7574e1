"""Workspaces below another one, which commands in the outer one do not look at."""

import os
from pathlib import Path

from skillsync.git import work_tree
from skillsync.skill import paths
from skillsync.workspace.state import records
from skillsync.workspace.state.location import MANIFEST, Workspace


def below(workspace: Workspace) -> list[Path]:
    """Return the root of each workspace inside a project."""
    root = workspace.root
    if workspace.is_global:
        return []
    found = {record.workspace.root for record in records.every()}
    if checkout := work_tree.find(root):
        listed = checkout.files(root, "--recurse-submodules")
        listed += checkout.files(root, "--others", "--exclude-standard")
        # A repository within this one is listed as a folder.
        found |= {root / paths.parent(p) for p in listed if paths.base(p) in (MANIFEST, "")}
    else:
        for place, folders, _ in os.walk(root):
            folders[:] = [name for name in folders if not paths.is_bookkeeping(name)]
            found.add(Path(place))
    return sorted(one for one in found if root in one.parents and (one / MANIFEST).exists())
