"""When a copy in the user's own workspace must make way for a project's.

Claude Code prefers the user's folder to the project's, and its settings can only switch off both
namesakes. So the user's copy is left out for as long as a project on this machine holds other
content that it would hide.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from skillsync.skill.marker import Marker
from skillsync.support import events, words
from skillsync.workspace.disk import on_disk, survey
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver.job import Report
from skillsync.workspace.state import precedence, records
from skillsync.workspace.state.records import Record


def claims(user: Record, wanted: Mapping[Path, str]) -> dict[Path, list[Path]]:
    """Return the user's copies that must yield, each with the projects that it would hinder.

    `wanted` gives the hash of the content that each copy would have.
    """
    found: dict[Path, set[Path]] = defaultdict(set)
    folders = {copy.parent for copy in wanted}
    for project in records.every() if wanted else ():
        root = project.workspace.root
        try:
            for ours, theirs in _namesakes(user, project, folders):
                if ours in wanted and _differs(on_disk.marker_in(theirs), wanted[ours]):
                    found[ours].add(root)
        except OSError:  # a project that cannot be read may still need what it needed
            for ours in wanted.keys() & user.yielded.keys():
                found[ours].add(root)
    return {copy: sorted(roots) for copy, roots in found.items()}


def due(user: Record, projects: Iterable[Record]) -> frozenset[str]:
    """Return the user's skills that are in the way of one of `projects`, or may now come back."""
    names = _released(user)
    for project in projects:
        for ours, theirs in _namesakes(user, project, user.targets):
            installed = on_disk.marker_in(ours)
            if installed and _differs(on_disk.marker_in(theirs), installed.pin.sha256):
                names.add(ours.name)
    return frozenset(names)


def follow_moved_projects(user: Record) -> None:
    """Before a copy comes back, make sure that the project it yielded to has not just moved."""
    if _released(user):
        from skillsync.workspace.disk import relocation  # few commands need it

        for project in list(records.every()):
            with suppress(OSError):  # `claims` deals with one that cannot be read
                if project.is_gone:
                    relocation.search(project)


def tell(report: Report, names: Collection[str]) -> None:
    """Say what a command in a project has brought about in the user's own workspace."""
    for step in report.steps:
        if step.wanted and step.changes_disk:
            events.note(f"Your own {step.path} is now at {step.wanted.label}")
    for name in sorted(report.held.keys() & names):
        events.warn(f"your own {name} is held: {report.held[name]}; see `skillsync status -g`")
    for problem in report.problems:
        if problem.name in names and problem.name not in report.held:
            events.warn(f"in your own workspace, {problem.error}")


def foretell(root: Path, steps: Collection[Step]) -> None:
    """Say, in a dry run, which of the user's copies are in the way of a project's steps."""
    user = records.of_user()
    for target in dict.fromkeys(step.target for step in steps):
        wanted = {s.name: s.wanted.sha256 for s in steps if s.target == target and s.wanted}
        for folder in _hiding(user, root, target.path, user.targets):
            ours = filter(None, (on_disk.marker_in(folder / name) for name in wanted))
            if names := [one.pin.name for one in ours if one.pin.sha256 != wanted[one.pin.name]]:
                events.note(f"Your own {words.some(names)} in {folder} would have to make way")


def _released(user: Record) -> set[str]:
    """Return the skills that have yielded, and that no project needs out of the way now."""
    return {copy.name for copy in user.yielded.keys() - claims(user, user.yielded).keys()}


def _namesakes(
    user: Record, project: Record, folders: Collection[Path]
) -> Iterator[tuple[Path, Path]]:
    """Yield each of a project's skills, after the place in `folders` that would hide it."""
    workspace = project.workspace
    if workspace.is_global or not workspace.manifest.exists():
        return
    for target in project.targets:
        for folder in _hiding(user, workspace.root, target, folders):
            yield from ((folder / name, target / name) for name in survey.listed(target))


def _hiding(user: Record, root: Path, target: Path, folders: Collection[Path]) -> list[Path]:
    """Return those of the user's folders whose skills can hide the ones in a project's target."""
    session = precedence.Session(user.workspace, root, precedence.agents_to_check())
    rivals = session.rivals(target).values()
    return [folder for folder in folders if any(folder in some for some in rivals)]


def _differs(theirs: Marker | None, sha256: str) -> bool:
    """Return whether a project's copy has other content, or is open for someone to change it."""
    return theirs is not None and (theirs.pin.sha256 != sha256 or theirs.editing is not None)
