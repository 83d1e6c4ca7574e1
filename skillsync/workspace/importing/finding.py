"""Finding the unmanaged skills below some folders, and the project that each belongs to."""

import os
from collections.abc import Sequence
from pathlib import Path

from skillsync.git import work_tree
from skillsync.registry.publish import drafts
from skillsync.registry.read import layout
from skillsync.skill import folder, names, paths
from skillsync.support import events, words
from skillsync.support.errors import Error
from skillsync.workspace.importing import skills_lock
from skillsync.workspace.state import location


def folders(starts: Sequence[Path]) -> list[Path]:
    """Return each skill folder to import once, with its links resolved."""
    found: dict[Path, Path] = {}
    for start in starts:
        for place in folder.discover(start):
            found.setdefault(place.resolve(), start.resolve())
    if not found:
        listed = words.some(map(str, starts))
        raise Error(f"there is no SKILL.md in or under {listed}", "Name folders that hold skills.")
    reasons = {place: _reason_to_pass_over(place, start) for place, start in found.items()}
    for reason in dict.fromkeys(filter(None, reasons.values())):
        passed = sorted({place.name for place in found if reasons[place] == reason})
        events.note(f"Passed over {words.some(passed)}, which {reason}.")
    return sorted(place for place in found if not reasons[place])


def project_of(place: Path) -> Path | None:
    """Return the root of the project that a skill's folder lies in, if it does in one."""
    if is_agents_folder(place.parent):
        root = place.parents[2]
        # The user's own agent folders belong to no project.
        return None if root == Path.home().resolve() else root
    workspace = location.find(start=place.parent)
    is_project = workspace.manifest.exists() or (workspace.root / ".git").exists()
    return workspace.root if is_project and not workspace.is_global else None


def is_agents_folder(place: Path) -> bool:
    """Return whether a path has the form of a project's `.claude/skills`."""
    return place.name == "skills" and place.parent.name.startswith(".")


def _reason_to_pass_over(place: Path, start: Path) -> str | None:
    if drafts.is_managed(place):
        return "skillsync already manages"
    if start.is_relative_to(place):  # it was named
        return None
    if is_agents_folder(place.parent):
        if names.normalize(place.name) in skills_lock.names_in(place.parents[2]):
            return "the `skills` tool installed; run `skillsync import` with no folder there"
    elif layout.is_fixture(
        place.relative_to(start).as_posix() if place.is_relative_to(start) else ""
    ):
        return "lie among tests or examples; name such a folder to import it"
    return "Git ignores; name such a folder to import it" if _is_ignored(place, start) else None


def _is_ignored(place: Path, start: Path) -> bool:
    """Return whether Git ignores a skill, which may be private, but not the named folder."""
    checkout = work_tree.find(place)
    if checkout is None:
        return False
    main = next(name for name in os.listdir(place) if paths.is_skill_file(name))
    if main not in checkout.files(place, "--others", "--ignored", "--exclude-standard"):
        return False
    is_inside = start.is_relative_to(checkout.root) and start != checkout.root
    return not is_inside or bool(
        checkout.files(start, "--cached", "--others", "--exclude-standard")
    )
