"""Replacing a skill's folder in one step, and finishing the job after a crash.

A folder's place in the staging area says what it is, so recovery needs no journal:

    scratch/  half built or half deleted; holds nobody's work
    carry/    whole; rescue its edits, move foreign files into the installed copy, delete it
    drop/     whole; rescue its edits and foreign files, delete it
    open/     retired, but a process can still write to it; rescue what it writes, then delete it
    aside/    between the two renames that emulate an exchange; put it back if need be
"""

import errno
import os
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

from skillsync.skill import paths
from skillsync.skill.package import Listing
from skillsync.support import events, files, folders, words
from skillsync.workspace.disk import carry, on_disk, open_files, rescue, rolling, survey, syscalls
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.disk.rescue import Rescue
from skillsync.workspace.disk.survey import Survey
from skillsync.workspace.state.targets import staging_areas

_FEW = 100
_DELETED_TOGETHER = 64
_SLOTS = ("scratch", "carry", "drop", "aside", "open")


class Staging:
    """One target's staging area. The caller holds the workspace's lock."""

    def __init__(self, target: Path, workspace: Path, known: KnownCopies | None = None) -> None:
        self.rescues: list[Rescue] = []
        self._target = target
        self._workspace = workspace
        self._known = known
        self._doomed: list[str] = []
        self._saved: dict[str, dict[str, str | None]] = {}
        self._uninstalled: set[str] = set()
        self._root: Path | None = None

    def recover(self) -> None:
        for root in staging_areas(self._target):
            if not survey.is_folder(root):
                files.remove(root)
                continue
            self._root = root
            self._make_slots()
            for outgoing in list((root / "aside").iterdir()):
                if not os.path.lexists(self._target / outgoing.name):
                    self._target.mkdir(exist_ok=True)
                    outgoing.rename(self._target / outgoing.name)
            for holder in list((root / "open").iterdir()):
                self._look_again(holder)
            for slot in ("aside", "carry", "drop"):
                for outgoing in list((root / slot).iterdir()):
                    self._retire(outgoing, carrying=slot != "drop")
            self._delete_doomed()
            if not any((root / "open").iterdir()):
                files.remove(root)
        self._root = None

    def scratch(self, name: str) -> str:
        """Return where to build the folder that `put` will install."""
        return os.path.join(self._open(), "scratch", name)

    def flush(self, names: list[str]) -> None:
        """Flush built folders. One flush of the file system would wait for everyone's writes."""
        written = (path for name in names for path in files.tree(Path(self.scratch(name))))
        first = list(islice(written, _FEW + 1))
        if len(first) <= _FEW or not syscalls.flush_file_system(self._open()):
            files.flush_all([*first, *written])

    def put_new(self, name: str) -> None:
        """Move a built folder into place. Fail if something has appeared there since the plan."""
        os.rename(self.scratch(name), os.path.join(self._target, name))

    def put(self, name: str, *, carrying: bool = True) -> None:
        if os.path.lexists(self._target / name):
            self._swap(Path(self.scratch(name)), self._target / name, carrying)
        else:
            self.put_new(name)

    def remove(self, name: str, *, for_good: bool) -> None:
        """Remove a copy. Unless that is `for_good`, what it saved returns when the skill does."""
        if for_good:
            self._uninstalled.add(name)
        destination, outgoing = self._target / name, self._open() / "drop" / name
        self._protect(destination, None, carrying=False)
        destination.rename(outgoing)
        self._retire(outgoing, carrying=False)

    def close(self) -> None:
        """Delete the area, unless a failure left something in it for `recover`."""
        if self._root:
            with suppress(OSError):
                self._delete_doomed()
                files.remove(self._root / "scratch")
                for slot in _SLOTS[1:]:
                    (self._root / slot).rmdir()
                files.remove(self._root)

    def _swap(self, built: Path, destination: Path, carrying: bool) -> None:
        # A known copy has no edit to rescue. It is read all the same, once it is retired.
        unchanged = self._known.recall(str(destination)) if self._known and carrying else None
        if unchanged and not unchanged[1].foreign:
            found = unchanged[1]
        else:
            found = self._protect(destination, built, carrying=carrying)
        own = carry.own_files(destination, found) if carrying else []
        with open_files.databases_paused(own) as has_database:
            if has_database:  # its journals have come and gone since
                found = survey.take(destination, _written_in(destination) or {})
            linked = carry.link(destination, built, found) if carrying else {}
            outgoing = self._exchange(built, destination, carrying)
            if has_database:
                open_files.let_opens_finish()
            carry.settle(outgoing, destination, linked)
        self._retire(outgoing, carrying=carrying)

    def _exchange(self, built: Path, destination: Path, carrying: bool) -> Path:
        """Put `built` at `destination`, and return where the folder that was there is now."""
        outgoing = self._open() / ("carry" if carrying else "drop") / built.name
        built.rename(outgoing)
        if not syscalls.exchange(destination, outgoing):
            outgoing.rename(built)
            aside = self._open() / "aside" / built.name
            destination.rename(aside)
            try:
                built.rename(destination)
            except BaseException:
                aside.rename(destination)
                raise
            aside.rename(outgoing)
        return outgoing

    def _retire(self, outgoing: Path, *, carrying: bool) -> None:
        """Delete a replaced folder, looking again first: a write may race or follow the swap."""
        successor = self._installed(outgoing.name)
        is_open = self._is_open(outgoing)  # first, so that the look comes after the last write
        seen = _digest(outgoing) if is_open else None
        found = self._protect(outgoing, successor, carrying=carrying)
        if carrying and successor:
            carry.move(outgoing, successor, found)
        if is_open:
            holder = Path(tempfile.mkdtemp(prefix=f"{seen}-", dir=self._open() / "open"))
            outgoing.rename(holder / outgoing.name)
        else:
            self._delete(outgoing)

    def _look_again(self, holder: Path) -> None:
        """Rescue what has been written to a retired folder, and delete it once it is closed."""
        for outgoing in [] if holder.is_symlink() or holder.is_file() else list(holder.iterdir()):
            origin = self._target / outgoing.name
            is_open = self._is_open(outgoing)
            if survey.is_folder(outgoing) and holder.name.startswith(f"{_digest(outgoing)}-"):
                if is_open:
                    return
                continue  # all that it holds was dealt with when it was retired
            if is_open:
                found = survey.take(outgoing, _written_in(outgoing) or {})
                successor = self._installed(outgoing.name)
                if lost := carry.would_be_lost(outgoing, successor, found, carrying=False):
                    rolling.save(
                        outgoing, origin, self._workspace, lost, found.by_products, holder.name
                    )
                return
            self._protect(outgoing, self._installed(outgoing.name), carrying=False)
            rolling.drop(origin, holder.name)
        self._delete(holder)

    def _installed(self, name: str) -> Path | None:
        path = self._target / name
        return path if survey.is_folder(path) else None

    def _is_open(self, outgoing: Path) -> bool:
        return survey.is_folder(outgoing) and open_files.is_writing_in(outgoing)

    def _delete(self, folder: Path) -> None:
        """Put a folder with those that are deleted together, which is soon."""
        doomed = self.scratch(f".doomed-{len(self._doomed)}")
        os.rename(folder, doomed)
        self._doomed.append(doomed)
        if len(self._doomed) == _DELETED_TOGETHER:
            self._delete_doomed()

    def _delete_doomed(self) -> None:
        doomed, self._doomed = self._doomed, []
        files.remove_all(doomed)

    def _protect(self, old: Path, new: Path | None, *, carrying: bool) -> Survey:
        """Rescue whatever in `old` would not survive."""
        origin = self._target / old.name
        if old.is_symlink():
            if old == origin:
                events.note(f"Replaced the link {old}; {os.readlink(old)} itself is untouched")
            return Survey()
        carry.make_accessible(old)
        written = _written_in(old)
        found = survey.take(old, written or {}) if old.is_dir() else Survey()
        lost = carry.would_be_lost(old, new, found, carrying=carrying) if old.is_dir() else [""]
        if written is None and new and all(survey.is_blank(old / path) for path in lost):
            lost = []  # as a power cut leaves a first install
        contents = {path: survey.content_of(old / path) for path in lost}
        if not contents.items() <= self._saved.get(old.name, {}).items():
            changed = [path or old.name for path in lost]
            is_away = new is None and bool(written) and old.name not in self._uninstalled
            saved = rescue.save(
                *(old, origin, self._workspace, changed, found.by_products),
                returns=is_away and bool(found.foreign),
            )
            self._saved[old.name] = contents
            self.rescues.append(saved)
            way_back = f"`skillsync rescue restore {saved.id}` brings it back"
            if saved.returns and not found.edited:
                way_back = "that comes back when the skill does"
            events.warn(f"rescued {words.some(changed)} from {origin}; {way_back}")
        return found

    def _open(self) -> Path:
        if self._root is None:
            self._target.mkdir(parents=True, exist_ok=True)
            beside, inside = staging_areas(self._target)
            # Some agents load even a dot-named folder in the target, so that is the last resort.
            self._root = beside if _can_rename(self._target.parent, self._target) else inside
            self._make_slots()
        return self._root

    def _make_slots(self) -> None:
        assert self._root is not None
        self._root.mkdir(exist_ok=True)
        for name in (".gitignore", "scratch"):
            files.remove(self._root / name)
        for slot in (self._root / name for name in _SLOTS):
            if slot.is_symlink() or slot.is_file():
                slot.unlink()
            slot.mkdir(exist_ok=True)
        files.create(self._root / ".gitignore", b"*\n", 0o644)


def _digest(folder: Path) -> str:
    """Hash a folder's files, apart from by-products, to tell later whether one was written."""
    carry.make_accessible(folder)
    found = sorted(carry.own_files(folder, survey.take(folder, {})))
    return folders.key(*(f"{one.relative_to(folder)} {survey.content_of(one)}" for one in found))


def _written_in(folder: Path) -> Listing | None:
    """Return what the marker says was written in a copy, or None without a readable marker."""
    installed = on_disk.marker_in(folder)
    return installed.files if installed else None


def _can_rename(source: Path, destination: Path) -> bool:
    """Return whether a rename can work. The kernel reports a mount point before a missing file."""
    try:
        os.rename(source / f"{paths.STAGING}.probe", destination / f"{paths.STAGING}.probe")
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return os.access(source, os.W_OK) and source.stat().st_dev == destination.stat().st_dev
