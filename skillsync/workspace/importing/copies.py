"""Reading each copy of a skill as publish would, with the states that it had before."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from skillsync.git import borrowed, work_tree
from skillsync.git.commits import Authorship
from skillsync.git.folder_history import SkillLog
from skillsync.git.objects import Commit
from skillsync.git.work_tree import WorkTree
from skillsync.registry.publish import drafts, selection
from skillsync.registry.publish.selection import Selector
from skillsync.skill import folder, lfs_pointers, paths
from skillsync.skill.folder import LocalSkill, Selection
from skillsync.skill.lfs_pointers import Pointer
from skillsync.skill.metadata import declared, traits
from skillsync.skill.package import Package
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, CacheDamaged, Error
from skillsync.support.events import Collector
from skillsync.workspace.importing import finding, states
from skillsync.workspace.importing.states import State


class Copy(NamedTuple):
    """An unmanaged skill in one folder."""

    folder: Path
    name: str
    history: Sequence[State] = ()
    """Oldest first. The last is what the folder holds now."""
    left_out: Sequence[str] = ()
    """The files and folders that a publish would leave out."""
    checkout: WorkTree | None = None
    remarks: Collector | None = None
    """What there is to say if this is the copy that is imported."""
    modified: int = 0
    """When one of its files was last written."""
    error: Error | None = None
    """Why it cannot be read. It then has no history."""

    @property
    def requires(self) -> set[str]:
        """The names of the skills that it requires now."""
        written = declared.every_trait(self.history[-1].files).requires if self.history else ()
        return set(map(traits.required_name, written))


def read(starts: Sequence[Path]) -> list[Copy]:
    """Read every unmanaged skill at or below these folders."""
    selector, found = Selector(), []
    # Most of a state's files are as in the one before, and in other copies, so each is kept once.
    contents: dict[bytes, bytes] = {}
    with ExitStack() as opened:
        last: tuple[WorkTree, SkillLog] | None = None
        for place in events.track("Reading skills", finding.folders(starts)):
            checkout = selector.checkout(place)
            try:
                if checkout and checkout.head and not (last and last[0] is checkout):
                    opened.close()
                    objects = opened.enter_context(borrowed.objects(checkout.object_store))
                    last = checkout, SkillLog(checkout, objects)
                log = last[1] if last and last[0] is checkout else None
                found.append(_read(place, selector, log, contents))
            except CacheDamaged:
                hint = "Use a whole clone of a SHA-1 repository, or a copy of the folder."
                error = Error(f"the Git history of {place} cannot be read", hint)
                found.append(Copy(place, place.name, error=error))
            except Error as error:
                found.append(Copy(place, place.name, error=error))
    return found


def _read(
    place: Path, selector: Selector, log: SkillLog | None, contents: dict[bytes, bytes]
) -> Copy:
    remarks, checkout = Collector(), selector.checkout(place)
    with events.listening(remarks):
        skill = drafts.read_valid(place, selector, {})
    name, files = skill.summary.name, _shared(skill.mended()[0], contents)
    if missed := selection.worth_naming(skill.left_out):
        remarks.note(f"{name}: left out {words.some(missed)}")
    history = _Past(skill, checkout, log, contents).read(remarks) if checkout and log else []
    now = State(files, states.keys(files))
    # Git may have converted line endings, so the commit is preferred to the folder.
    if not (history and not history[-1].problem and states.keys(history[-1].files) == now.keys):
        history.append(now)
    modified = max(int((place / path).stat().st_mtime) for path in skill.files)
    return Copy(place, name, history, skill.left_out, checkout, remarks, modified)


class _Past:
    """Reads the committed states of one skill. What is private today stays out of all of them."""

    def __init__(
        self, skill: LocalSkill, checkout: WorkTree, log: SkillLog, contents: dict[bytes, bytes]
    ) -> None:
        self._skill = skill
        self._log = log
        self._contents = contents
        self._place = checkout.relative(skill.folder)
        self._linked = log.linked(self._place)
        self._rules = {
            path: file
            for path, file in skill.files.items()
            if paths.base(path) in folder.IGNORE_FILES
        }
        self._today = Selection(
            exclude=[path.rstrip("/") for path in skill.left_out],
            ignored_outside=cache(work_tree.IgnoredAround(checkout, skill.folder)),
        )

    def read(self, remarks: Collector) -> list[State]:
        history: list[State] = []
        for commit, place in self._log.changes(self._place):
            state = self._state(commit, place)
            if self._log.is_cut_off(commit):  # whoever made that commit may never have touched it
                state = state._replace(author=None, message="")
                remarks.warn(
                    f"{self._skill.folder} is in a shallow clone, so its earlier history is "
                    "missing; to bring that too, first run `git fetch --unshallow` there"
                )
            if state.problem or not history or state.files != history[-1].files:
                history.append(state)
        return history

    def _state(self, commit: Commit, place: str) -> State:
        author = Authorship(commit.author, commit.time, commit.zone)
        credited = author if any(map(str.isalnum, commit.author)) else None
        unread = State({}, frozenset(), credited, commit.message, commit.id)
        named = Path(self._skill.summary.name)
        try:
            stored = self._with_large_files(self._log.files(commit, place, self._linked))
            then = folder.read(named, content=stored)
            allowed = folder.read(named, self._today, then.files | self._rules).files
        except BadSkill as error:
            return unread._replace(problem=error.message)
        except CacheDamaged:
            return unread._replace(problem="this clone does not have its files")
        whole = then.mended()[0]
        files = _shared(_only(whole, {*allowed, paths.SKILL_FILE}), self._contents)
        keys = states.keys(files) if len(files) == len(whole) else states.keys(files, whole)
        return unread._replace(files=files, keys=keys, problem=then.summary.fatal())

    def _with_large_files(self, stored: Package) -> Package:
        """Put the content in place of each Git LFS pointer whose file the folder still has."""
        for path, pointer in lfs_pointers.among(stored).items():
            if (file := self._skill.files.get(path)) and Pointer.to(file.data) == pointer:
                stored[path] = stored[path]._replace(data=file.data)
        return stored


def _only(files: Package, wanted: Collection[str]) -> Package:
    return {path: file for path, file in files.items() if path in wanted}


def _shared(files: Package, contents: dict[bytes, bytes]) -> Package:
    return {
        path: file._replace(data=contents.setdefault(file.data, file.data))
        for path, file in files.items()
    }
