"""Reading a branch's first-parent commits into the index, as revisions of skills."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from skillsync.git import changes
from skillsync.git.changes import Changes
from skillsync.git.objects import Commit, Objects
from skillsync.registry import reader
from skillsync.registry.credit import Credits
from skillsync.registry.index import Index
from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.support import events

_PROGRESS_STEP = 200


class _Rewritten(Exception):
    """The indexed tip is no longer on the branch's first-parent chain."""


def catch_up(index: Index, objects: Objects, git_dir: Path, tip: str | None, name: str) -> None:
    """`name` is for a repository that is itself one skill."""
    if index.tip()[1] == tip:
        return
    with index.writing():
        try:
            _extend(index, objects, git_dir, tip, name)
        except _Rewritten:
            index.clear()
            if tip:
                _extend(index, objects, git_dir, tip, name)


def _extend(index: Index, objects: Objects, git_dir: Path, tip: str | None, name: str) -> None:
    position, last = index.tip()
    if tip is None or (last and not objects.has(last)):
        raise _Rewritten
    since, total, report = last, 0, events.listener().progress
    with closing(changes.stream(git_dir, tip, since)) as stream:
        for done, change in enumerate(stream, 1):
            commit = objects.commit(change.commit)
            if last and commit.parents[:1] != (last,):
                raise _Rewritten
            position, last = position + 1, commit.id
            _Step(index, objects, commit, position, name).record(change)
            if done % _PROGRESS_STEP == 0:
                total = total or changes.count(git_dir, tip, since)
                report("Reading history", done, total)
    report("Reading history", total, total)
    if last != tip:
        raise _Rewritten


class _Step:
    """What one commit did. A skill is followed by name, so a move or a return continues it."""

    def __init__(
        self, index: Index, objects: Objects, commit: Commit, position: int, root_name: str
    ) -> None:
        self._index = index
        self._objects = objects
        self._commit = commit
        self._position = position
        self._root_name = root_name
        self._credits = Credits(objects, commit)
        self._left: dict[str, list[Revision]] = {}
        self._made: dict[tuple[str, str | None, int | None], int] = {}

    def record(self, change: Changes) -> None:
        self._index.add_commit(self._position, self._commit.id)
        for key, fingerprint in self._credits.requests():
            self._index.add_request(key, fingerprint, self._commit.id)
        arrived = []
        for old, new in list(self._differences(change)):
            if old and new and (new.name == old.name or new.problem):
                # A broken SKILL.md may not say its name, yet it is still the same skill.
                self._place(new._replace(name=old.name), old)
                continue
            if old:
                self._index.place(old.location, None)
                self._left.setdefault(old.name, []).append(old)
            if new:
                arrived.append(new)
        for new in arrived:
            self._place(new, self._predecessor(new))
        for old in (old for left in self._left.values() for old in left):
            if not any(old.id in (r.id, r.previous) for r in self._index.placed(old.name)):
                self._add(old._replace(path=old.location, tree=None, problem=None), old)

    def _differences(self, change: Changes) -> Iterator[tuple[Revision | None, Revision | None]]:
        """Each outermost skill folder that changed, as it was and as it is."""
        done: str | None = None
        for path, tree in {"": self._commit.tree, **change.folders}.items():
            if done is not None and paths.within(path, done):
                continue
            old = self._index.at(path.encode(errors="replace").decode())
            if old is None and (tree is None or path not in change.skill_files):
                continue
            new = reader.read(self._objects, tree, path, self._root_name) if tree else None
            if not old and not new:
                continue
            done = path
            yield old, new
            if new and not old:
                for inner in self._index.places_under(new.path):
                    yield self._index.at(inner), None
            elif tree and not new:
                for found in reader.discover(self._objects, tree, path, self._root_name):
                    yield None, found

    def _predecessor(self, new: Revision) -> Revision | None:
        """What `new` continues: a folder moved here, a twin, or a skill once unpublished."""
        if left := self._left.get(new.name):
            moved = next((old for old in left if old.tree == new.tree), left[0])
            left.remove(moved)
            return moved
        if not self._index.revisions(new.name, 1):
            return None
        if twins := [twin for twin in self._index.placed(new.name) if twin.tree == new.tree]:
            return twins[0]
        gone = self._index.unpublished(new.name)
        return next((old for old in gone if old.path == new.path), gone[0] if gone else None)

    def _place(self, new: Revision, old: Revision | None) -> None:
        unchanged = old is not None and old.tree == new.tree
        self._index.place(new.path, old.id if old and unchanged else self._add(new, old))

    def _add(self, new: Revision, old: Revision | None) -> int:
        key = (new.name, new.tree, old.id if old else None)
        if key not in self._made:
            credit = self._credits.of(new.path, *([old.location] if old else []))
            self._made[key] = self._index.add_revision(
                new._replace(
                    number=self._last_number(old) + 1 if new.tree else None,
                    commit=self._commit.id,
                    authors=credit.authors,
                    time=self._commit.time,
                    message=credit.message,
                    previous=old.id if old else None,
                    position=self._position,
                )
            )
        return self._made[key]

    def _last_number(self, old: Revision | None) -> int:
        if old is not None and old.number is None:
            old = next(r for r in self._index.revisions(old.name) if r.id == old.previous)
        return (old.number or 0) if old else 0
