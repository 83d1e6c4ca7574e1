"""Reading a branch's first-parent commits into the index, as revisions of skills."""

from collections import Counter
from collections.abc import Iterator

from skillsync.git.objects import Commit, Objects
from skillsync.registry.read import tree_skills
from skillsync.registry.read.authorship import Credits
from skillsync.registry.read.commit_folders import CommitDiff, TouchedFolder
from skillsync.registry.read.index import Index
from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.support import events

Difference = tuple[Revision | None, Revision | None]


def catch_up(index: Index, objects: Objects, tip: str | None, name: str) -> None:
    """Index the commits up to `tip`. `name` is for a repository that is itself one skill."""
    if index.tip()[1] == tip:
        return
    with index.writing():
        position, last = index.tip()
        chain, continues = objects.first_parents(tip, last) if tip else ([], False)
        if not continues:
            index.clear()
            position, last = 0, None
        before = objects.commit(last).tree if last else None
        for id in events.track("Reading history", chain):
            commit, position = objects.commit(id), position + 1
            _CommitReader(index, objects, commit, position, name).record(before)
            before = commit.tree


def in_memory(objects: Objects, tip: str | None, name: str) -> Index:
    """Return a new index of the whole history up to `tip`."""
    index = Index(None)
    catch_up(index, objects, tip, name)
    return index


def index_tree(index: Index, objects: Objects, root: str, name: str) -> None:
    """Index the skills of a tree that has no history, in place of what the index held."""
    with index.writing():
        index.clear()
        for skill in tree_skills.discover(objects, root, "", name):
            index.place(skill.path, index.add_revision(skill))


def rehearse(index: Index, objects: Objects, before: str | None, after: str, name: str) -> None:
    """Record a change between two root trees as if it were the next commit, in a scratch index."""
    position = index.tip()[0] + 1
    commit = Commit(f"rehearsal {position}", after, (), "", 0, "")
    with index.writing():
        _CommitReader(index, objects, commit, position, name).record(before)


class _CommitReader:
    """Indexes one commit. A skill is followed by name, so a move or a return continues it."""

    def __init__(
        self, index: Index, objects: Objects, commit: Commit, position: int, root_name: str
    ) -> None:
        self._index = index
        self._objects = objects
        self._commit = commit
        self._position = position
        self._root_name = root_name
        self._credits = Credits(objects, commit)
        self._diff = CommitDiff(index, objects)
        self._visits: Counter[str] = Counter()
        self._left: dict[str, list[Revision]] = {}
        self._made: dict[tuple[str, str | None, int | None], int] = {}

    def record(self, before: str | None) -> None:
        self._index.add_commit(self._position, self._commit.id)
        for key, fingerprint in self._credits.requests():
            self._index.add_request(key, fingerprint, self._commit.id)
        arrived = []
        differences = list(self._differences("", before, self._commit.tree))
        for old, new in differences:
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
        if self._made:
            self._record_touched(before, differences)

    def _record_touched(self, before: str | None, differences: list[Difference]) -> None:
        """Record what else the new revisions' messages may speak of, for a server to hide them."""
        touched = []
        for old, new in differences:
            if old:
                touched.append(TouchedFolder(old.location, old.name))
            if new and not (old and new.problem):  # a broken revision keeps the old name
                touched.append(TouchedFolder(new.path, new.name))
        skills = {touch.folder for touch in touched}
        for trees in dict.fromkeys([(before, self._commit.tree), *self._credits.quoted]):
            touched += self._diff.outside(skills, *trees)
        if len({touch.folder for touch in touched}) > 1:
            self._index.add_touched(self._position, dict.fromkeys(touched))

    def _differences(self, path: str, before: str | None, tree: str | None) -> Iterator[Difference]:
        """Yield each outermost skill that changed at or under `path`, as it was and as it is."""
        stored = path.encode(errors="replace").decode()
        old = self._index.at(stored) if before else None
        if tree is None or not tree_skills.may_enter(path, tree, self._visits):
            gone = [stored] if old else self._index.places_under(stored) if before else []
            yield from ((self._index.at(place), None) for place in gone)
            return
        changed = {} if old else self._diff.changed(before, tree)
        may_be_skill = old or any(map(paths.is_skill_file, changed))
        new = tree_skills.read(self._objects, tree, path, self._root_name) if may_be_skill else None
        if old or new:
            yield old, new
        if new and before and not old:
            yield from ((self._index.at(place), None) for place in self._index.places_under(stored))
        elif old and not new:
            yield from self._differences(path, None, tree)
        elif not new:
            for name, entries in changed.items():
                _, was, now = tree_skills.split_entries(entries)
                if was or now:
                    yield from self._differences(paths.join(path, name), was, now)

    def _predecessor(self, new: Revision) -> Revision | None:
        """Return what `new` continues: a folder moved here, a twin, or a skill once unpublished."""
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
