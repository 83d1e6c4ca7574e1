"""A workspace's locked skills, to be run. Its lock and copies may have come with a clone."""

import tempfile
from contextlib import suppress
from pathlib import Path

from skillsync.git.mirror import Mirror
from skillsync.git.objects import Objects
from skillsync.git.source import Source
from skillsync.registry import contact, trust, yanks
from skillsync.registry.read.locked_files import LockedFiles
from skillsync.registry.read.pool import Pool
from skillsync.runtime.unit import RunnableSkill
from skillsync.skill import marker, package, paths
from skillsync.skill.constraint import Constraint
from skillsync.skill.metadata import summary
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support import events
from skillsync.support.errors import Error, RemoteError
from skillsync.workspace.disk import on_disk, survey
from skillsync.workspace.state import effective_lock, targets
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState


class Locked:
    def __init__(self, workspace: Workspace, pool: Pool) -> None:
        self.path = workspace.lock
        self._stored = stored = WorkspaceState(workspace)
        self._pool = pool
        self._contents = LockedFiles(pool, stored.manifest.base)
        self._yank_lookup = stored.yanks()
        now = stored.effective_lock()
        # A yanked pin stays, to be refused: leaving it out would run some other revision.
        entries = effective_lock.entries(stored.lock, now.overrides)
        self._pins = {name: entry.pin for name, entry in entries.items()}

    def find(self, wanted: Reference, source: Source | None) -> RunnableSkill | None:
        """Return the locked revision, if it is one that `wanted` could mean."""
        pin = self._pins.get(wanted.name)
        if pin is None or not (self._is_in(pin, wanted.folder) and _satisfies(pin, wanted.which)):
            return None
        origin = self._yank_lookup.source(pin.registry)
        if source and self._pool.config.current(source).identity != origin.identity:
            return None
        self._pool.config.require_allowed(origin)
        self._check_not_yanked(pin, origin)
        files = self._files(pin, origin)
        name = package.skill_file(files)
        about = summary.read(files[name].data if name else b"", paths.base(pin.path) or origin.name)
        if about.name != pin.name and not self._was_called(about.name, pin, origin):
            raise Error(
                f"{self.path} locks {pin.name} to files that are not that skill",
                f"Restore it from Git, or run `skillsync update {pin.name}`.",
            )
        seen = pin.revision is not None and pin.tree in self._stored.record.approved
        why = trust.reason_untrusted(self._pool, origin, pin.name, pin.tree, installed_before=seen)
        self._check_known_yanks(pin, origin)  # again, as either step may have fetched
        published = trust.is_published(self._pool, origin, pin.revision, why)
        place = origin, pin.path, pin.tree
        return RunnableSkill(pin.name, pin.label, *place, files, about, why, published)

    def find_by_any_name(self, wanted: Reference, source: Source) -> RunnableSkill | None:
        """As `find`, for a skill that may be locked under an earlier or a later name."""
        if wanted.name not in self._pins:
            with suppress(RemoteError):
                skills = self._pool.open(source).matches(wanted)
                names = (name for skill in skills for name in skill.names if name in self._pins)
                wanted = Reference(next(names, wanted.name), which=wanted.which)
        return self.find(wanted, source)

    def _was_called(self, name: str, pin: Pin, origin: Source) -> bool:
        """Return whether a pin is of a revision that was published under a former name."""
        revisions = self._pool.open(origin).index.revisions(pin.name)
        return any((one.tree, one.naming.published_as) == (pin.tree, name) for one in revisions)

    def _is_in(self, pin: Pin, folder: str | None) -> bool:
        """Return whether a skill is in `folder`, at its commit or now, by the manifest."""
        entry = self._stored.manifest.skills.get(pin.name)
        has_moved_there = entry is not None and entry.folder == folder
        return not folder or f"/{folder}/" in f"/{pin.path}" or has_moved_there

    def _check_not_yanked(self, pin: Pin, origin: Source) -> None:
        is_reachable = origin.path or not self._pool.offline
        if is_reachable and contact.may_contact(origin, self._pool.config):
            try:
                self._contents.ask_about_yanks(origin)
            except RemoteError as error:
                events.warn(f"any new yanks are unknown: {error.message}")
        self._check_known_yanks(pin, origin)

    def _check_known_yanks(self, pin: Pin, origin: Source) -> None:
        known = yanks.applying(origin)
        if yank := known.yanks.get((pin.name, pin.tree)):
            raise yanks.Yanked(
                yank.explain(pin.label),
                f"Run `skillsync sync` for the nearest allowed revision, or "
                f"`skillsync update {pin.name}`.",
            )
        if known.damage:
            events.warn(f"any new yanks are unknown: {known.damage}")

    def _files(self, pin: Pin, origin: Source) -> Package:
        try:
            self._contents.gather([pin])
        except RemoteError:
            if copy := self._intact_copy(pin, origin):
                return copy
            raise
        return self._contents.load(pin)[0]

    def _intact_copy(self, pin: Pin, origin: Source) -> Package | None:
        workspace = self._stored.workspace
        folders = [one.path for one in targets.in_use(workspace, self._stored.manifest.targets)]
        for folder in (one / pin.name for one in (*folders, *self._stored.record.targets)):
            with suppress(Error, OSError):
                found = marker.read(folder, pin.name)
                if found is None or found.pin.sha256 != pin.sha256:
                    continue
                # This also keeps a forged marker from naming a link, or a path outside.
                if survey.take(folder, found.files).is_intact:
                    files = on_disk.read_files(folder, found.files)
                    if _tree_id(files, origin) == pin.tree:
                        return files
        return None


def _satisfies(pin: Pin, which: Constraint | None) -> bool:
    """Return whether a locked revision satisfies a reference. `@latest` asks the registry."""
    if which is None or which == "latest":
        return which is None
    at_commit = len(which) >= 7 and (pin.commit or "").startswith(which)
    return at_commit or which.allows(pin.revision, pin.version)


def _tree_id(files: Package, origin: Source) -> str:
    """Return the files' Git tree. Trust goes by tree, and a lock can pair one with any files."""
    with tempfile.TemporaryDirectory(prefix="skillsync-") as scratch:
        mirror = Mirror(origin, Path(scratch, "objects.git"))
        mirror.lay_out()
        return Objects(mirror.path).write_package(files)
