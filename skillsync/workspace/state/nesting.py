"""Finding the workspaces below a folder, as in a monorepo."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skillsync.git import work_tree
from skillsync.skill import paths
from skillsync.support import events, folders
from skillsync.support.errors import Error
from skillsync.workspace.state import location, records
from skillsync.workspace.state.location import MANIFEST, Workspace


def below(workspace: Workspace) -> list[Path]:
    """Return the root of each workspace inside a project."""
    root = workspace.root
    return [] if workspace.is_global else [one for one in _roots(root) if one != root]


def at_and_below(folder: Path) -> list[Workspace]:
    """Return every project with a manifest in a folder or below it. Finding none is an error."""
    folder = folder.resolve()
    if roots := _roots(folder):
        return [Workspace(root) for root in roots]
    around = location.find(start=folder)
    hint = "Start a workspace with `skillsync install --here NAME`."
    if not around.is_global and around.manifest.exists():
        command = f"skillsync -C {shlex.quote(str(around.root))}"
        hint = f"To begin at the workspace above, start the command with `{command}`."
    raise Error(f"there is no {MANIFEST} in {folder} or below it", hint)


def _roots(top: Path) -> list[Path]:
    """Return the projects' roots. One that Git ignores counts only if it has been installed in."""
    found = {*_search(top), *(record.workspace.root for record in records.every())}
    return sorted(one for one in found if one.is_relative_to(top) and _is_project(one, top))


def _search(top: Path) -> Iterator[Path]:
    """Yield the folders that may hold a manifest, asking Git where it can tell."""
    yield top
    if listed := _listed_by_git(top):
        for path in listed:
            if paths.base(path) == MANIFEST:
                yield top / paths.parent(path)
            elif path.endswith("/"):  # a repository within this one
                yield from _search(top / path)
        return
    for place, inner, files in os.walk(top, onerror=_warn_unsearched):
        if place != str(top) and ".git" in (*inner, *files):
            inner.clear()
            yield from _search(Path(place))
        else:
            # Hidden folders hold the trash and other programs' copies of projects.
            inner[:] = [one for one in inner if not (one[0] == "." or paths.is_by_product(one))]
            if MANIFEST in files:
                yield Path(place)


def _listed_by_git(folder: Path) -> list[str]:
    """Return the files that Git does not ignore, or none if a folder is no part of a checkout."""
    checkout = location.checkout_around(folder)
    with suppress(Error):  # the slower search finds as much
        if checkout:
            tree = work_tree.WorkTree(checkout)
            tracked = tree.files(folder, "--recurse-submodules")
            return tracked + tree.files(folder, "--others", "--exclude-standard")
    return []


def _is_project(root: Path, top: Path) -> bool:
    """Return whether a folder has a manifest that did not come inside a skill or a package."""
    try:
        (root / MANIFEST).lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        pass  # the command that reads it says what is wrong
    between = (one for one in (root, *root.parents) if top in one.parents)
    is_ours = location.is_own(root) or root.is_relative_to(folders.data().resolve())
    return not is_ours and not any(
        paths.is_bookkeeping(one.name) or os.path.lexists(one / paths.MARKER) for one in between
    )


def _warn_unsearched(error: OSError) -> None:
    events.warn(f"{error.filename} could not be searched for workspaces: {error.strerror}")
