"""Turning a project's imported copies over to a manifest and a lock. Nothing is committed."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillsync.git import work_tree
from skillsync.git.source import Source
from skillsync.registry.publish import drafts, selection
from skillsync.skill import versions
from skillsync.support import events, words
from skillsync.support.errors import Error
from skillsync.workspace.commands.additions import Additions
from skillsync.workspace.disk import survey
from skillsync.workspace.driver import driver
from skillsync.workspace.driver.job import InstallOptions, Job, Report
from skillsync.workspace.importing import finding
from skillsync.workspace.importing.moving_in import Settled
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state import manifest, targets
from skillsync.workspace.state.location import Workspace


@dataclass
class Project:
    """A project whose agents read imported copies."""

    root: Path
    targets: list[str] = field(default_factory=list)
    """Those that hold the copies, as `--target` takes them."""
    entries: dict[Path, Settled] = field(default_factory=dict)
    """Each folder or link in them that is to be managed."""
    report: Report | None = None
    """Set once it has been turned over."""
    error: Error | None = None

    @property
    def skills(self) -> dict[str, Settled]:
        """Each skill to lock, at the newest revision that one of its copies here has."""
        by_age = sorted(self.entries.values(), key=lambda one: one.revision.position)
        return dict(sorted({one.newest.name: one for one in by_age}.items()))


def projects(settled: Sequence[Settled]) -> list[Project]:
    """Return the projects that could be turned over."""
    by_folder = {one.copy.folder: one for one in settled}
    found = []
    for root in sorted(set(filter(None, map(finding.project_of, by_folder)))):
        project = Project(root)
        try:
            _find_entries(project, by_folder)
        except Error as error:
            project.error = error
        if project.entries or project.error:
            found.append(project)
    return found


def turn_over(project: Project, source: Source, more_targets: Sequence[str] = ()) -> None:
    """Lock and install the project's skills. If that is refused, it is left as it was."""
    workspace = Workspace(project.root)
    options = InstallOptions([*project.targets, *more_targets], adopt=True, cached=True)
    moved = {entry: entry.with_name(one.newest.name) for entry, one in project.entries.items()}

    def ask(job: Job) -> InstallRequest:
        additions, registry = Additions(job), job.fetcher.pool.open(source)
        for one in project.skills.values():
            additions.add(registry, one.newest, versions.caret(one.revision.version))
        imported = {name: one.revision for name, one in project.skills.items()}
        return additions.request()._replace(imported=imported, required=frozenset(imported))

    try:
        with ExitStack() as undo:
            checkout = work_tree.find(project.root)
            if checkout and not manifest.load(workspace.manifest).vendor:
                undo.enter_context(checkout.untracking(list(moved)))
            for old, new in moved.items():
                undo.enter_context(_moving(old, new))
            with events.listening(events.Listener()):
                trial = driver.run(workspace, policy.INSTALL, ask, replace(options, dry_run=True))
            _check_trial(trial, set(moved.values()))
        project.report = driver.run(workspace, policy.INSTALL, ask, options)
    except Error as error:
        project.error = error
        return
    for rescue in project.report.rescues:
        for one in (project.entries[old] for old, new in moved.items() if new == rescue.origin):
            _put_back(selection.worth_naming(one.copy.left_out), rescue.content, rescue.origin)


def _find_entries(project: Project, settled: dict[Path, Settled]) -> None:
    workspace = Workspace(project.root)
    usual = {targets.locate(workspace, name): name for name in reversed(targets.NAMES)}
    usual |= {targets.locate(workspace, name): name for name in ("claude", "agents")}
    named = [targets.locate(workspace, one) for one in manifest.load(workspace.manifest).targets]
    places: set[Path] = set()
    for path in dict.fromkeys([*sorted(project.root.glob(".*/skills")), *named]):
        real = path.resolve()
        if not (real.is_dir() and real.is_relative_to(project.root)):
            continue
        places.add(real)
        entries = ((real / name, (real / name).resolve()) for name in sorted(survey.listed(real)))
        if held := {entry: settled[folder] for entry, folder in entries if folder in settled}:
            project.entries |= held
            project.targets.append(usual.get(path, str(path)))
    while blocked := _blocked(project.entries, places):
        for entry, reason in blocked.items():
            events.warn(f"{entry} stays unmanaged, because {reason}")
            del project.entries[entry]


def _blocked(entries: dict[Path, Settled], places: set[Path]) -> dict[Path, str]:
    """Return the entries that cannot be managed, each with the reason."""
    blocked = {}
    for entry, one in entries.items():
        name = one.newest.name
        taken = [place / name for place in sorted(places) if os.path.lexists(place / name)]
        if os.path.lexists(entry / ".git") and not entry.is_symlink():
            blocked[entry] = "it is a Git repository of its own"
        elif entry.name != name and entry.with_name(name) in taken:
            blocked[entry] = f"{entry.with_name(name)} is in the way"
        elif others := [p for p in taken if p not in entries and not drafts.is_managed(p)]:
            blocked[entry] = f"{others[0]} has the same name, and stays as it is"
    return blocked


@contextmanager
def _moving(old: Path, new: Path) -> Iterator[None]:
    """Give a folder its skill's name. An error in the block undoes that."""
    if old != new and os.path.lexists(new):
        raise Error(f"two folders would both become {new}", "Remove or rename one of them.")
    old.rename(new)
    try:
        yield
    except BaseException:
        new.rename(old)
        raise


def _check_trial(trial: Report, imported: set[Path]) -> None:
    """Refuse an install that would fail, or would replace a folder that was not imported."""
    for problem in trial.problems:
        if problem.fails:
            raise problem.error
    others = [str(s.path) for s in trial.steps if s.action == "adopt" and s.path not in imported]
    if others:
        raise Error(
            f"installing its skills would replace {words.some(others)}, which was not imported",
            "Settle that skill with --pick or --rename, and import again.",
        )


def _put_back(private: list[str], rescued: Path, copy: Path) -> None:
    """Return the files that were never published, such as a `.env`, to the installed copy."""
    for path in private:
        source, destination = rescued / path, copy / path
        if os.path.lexists(source) and not os.path.lexists(destination):
            destination.parent.mkdir(parents=True, exist_ok=True)
            if survey.is_folder(source):
                shutil.copytree(source, destination, symlinks=True)
            else:
                shutil.copy(source, destination, follow_symlinks=False)
