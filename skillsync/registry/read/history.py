"""Reading a branch's first-parent commits into the index, as revisions of skills."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from skillsync.git.objects import Commit, Objects
from skillsync.registry.read import layout, renames, tree_skills
from skillsync.registry.read.authorship import Credits
from skillsync.registry.read.commit_folders import CommitDiff, TouchedFolder
from skillsync.registry.read.index import Index
from skillsync.registry.revision import Naming, Revision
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
        plain: dict[str, str] = {}
        for id in events.track("Reading history", chain):
            commit, position = objects.commit(id), position + 1
            _CommitReader(index, objects, commit, position, name, plain).record(before)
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
            index.place(skill, index.add_revision(skill))


def rehearse(index: Index, objects: Objects, before: str | None, after: str, name: str) -> None:
    """Record a change between two root trees as if it were the next commit, in a scratch index."""
    position = index.tip()[0] + 1
    commit = Commit(f"rehearsal {position}", after, (), "", 0, "")
    with index.writing():
        _CommitReader(index, objects, commit, position, name, {}).record(before)


class _CommitReader:
    """Indexes one commit. A skill is followed by name, so a move or a return continues it.

    `plain` is shared between commits. It has, by path, the last tree known to have no link named
    SKILL.md, which spares searching a very large folder at each commit.
    """

    def __init__(
        self,
        index: Index,
        objects: Objects,
        commit: Commit,
        position: int,
        root_name: str,
        plain: dict[str, str],
    ) -> None:
        self._index = index
        self._objects = objects
        self._commit = commit
        self._position = position
        self._landed = _landing(commit, index.last_landing())
        self._root_name = root_name
        self._plain = plain
        self._credits = Credits(objects, commit)
        self._diff = CommitDiff(index, objects)
        self._visits: Counter[str] = Counter()
        self._left: dict[str, list[Revision]] = {}
        self._made: dict[tuple[str, str | None, int | None, bool], int] = {}
        self._made_at: dict[int, str] = {}

    def record(self, before: str | None) -> None:
        self._index.add_commit(self._position, self._commit.id, self._landed)
        for key, fingerprint in self._credits.requests():
            self._index.add_request(key, fingerprint, self._commit.id)
        differences = list(self._differences("", before, self._commit.tree, inner=False))
        differences += self._through_links(before, differences)
        arrived = []
        for old, new in differences:
            if old and new and (new.name == old.name or new.problem):
                # A broken SKILL.md may not say its name, yet it is still the same skill.
                self._place(new._replace(name=old.name), old)
                continue
            if old:
                self._index.vacate(old)
                self._left.setdefault(old.name, []).append(old)
            if new:
                arrived.append(new)
        for new in self._in_order_of_claim(arrived):
            self._place(new, self._renamed(new) or self._predecessor(new))
        for old in (old for left in self._left.values() for old in left):
            current = self._index.placed(old.name, inner=old.inner)
            if not any(old.id in (r.id, r.previous) and _may_follow(r, old) for r in current):
                self._add_ending(old)
        if before:
            self._record_nesting(differences)
        if self._made:
            self._record_touched(before, differences)

    def _record_nesting(self, differences: list[Difference]) -> None:
        """Tell the skills below a SKILL.md that has come or gone whether they are inner now."""
        folders = [old.location for old, new in differences if old and not new]
        folders += [new.path for old, new in differences if new and not old]
        for folder in filter(None, folders):
            for place in self._index.places_under(folder):
                self._index.set_inner(place, any(map(self._index.at, paths.parents(place))))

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

    def _differences(
        self, path: str, before: str | None, tree: str | None, *, inner: bool
    ) -> Iterator[Difference]:
        """Yield each skill that changed at or under `path`, as it was and as it is."""
        stored, objects = path.encode(errors="replace").decode(), self._objects
        old = self._index.at(stored) if before else None
        if tree is None or not tree_skills.may_enter(path, tree, self._visits):
            gone = [
                *([stored] if old else []),
                *(self._index.places_under(stored) if before else []),
            ]
            yield from ((self._index.at(place), None) for place in gone)
            return
        was_plain = before is not None and self._plain.get(path) == before
        may_be_skill = (
            old
            or any(map(paths.is_skill_file, self._diff.changed(before, tree)))
            # A mirror may have gained a file.
            or (not was_plain and objects.may_hold_link(tree, paths.SKILL_FILE))
        )
        if not may_be_skill:
            self._plain[path] = tree
        new = self._read(path, tree, inner) if may_be_skill else None
        if old or new:
            yield old, new
        is_package = bool(new and path)
        sides = filter(None, (tree, before))
        if is_package and not any(objects.contents(side).inner_skill_file for side in sides):
            return
        for name, entries in self._diff.changed(before, tree).items():
            _, was, now = tree_skills.split_entries(entries)
            if was or now:
                below = paths.join(path, name)
                yield from self._differences(below, was, now, inner=inner or is_package)

    def _through_links(self, before: str | None, known: list[Difference]) -> list[Difference]:
        """Return the other skills that changed, because what their symlinks lead to has."""
        if not (linked := self._index.linked()):
            return []
        seen, found = {old.location for old, _ in known if old}, list[Difference]()
        has_changed = cache(partial(self._has_changed, before, self._commit.tree))
        for place, targets in linked.items():
            if place not in seen and any(map(has_changed, targets)):
                old, node = self._index.at(place), self._objects.node(self._commit.tree, place)
                assert old is not None and node is not None
                found.append((old, self._read(place, node.handle, old.inner)))
        return found

    def _has_changed(self, before: str | None, after: str | None, path: str) -> bool:
        for name in filter(None, path.split("/")):
            entries = self._diff.changed(before, after).get(name)
            if entries is None:
                return False
            _, before, after = tree_skills.split_entries(entries)
            if not (before and after):
                break
        return True

    def _read(self, path: str, tree: str, inner: bool) -> Revision | None:
        skill = tree_skills.read_at(self._objects, self._commit.tree, tree, path, self._root_name)
        return skill._replace(inner=True) if skill and inner else skill

    def _in_order_of_claim(self, arrived: list[Revision]) -> list[Revision]:
        """Order new places so that an unchanged move, and then an original, is traced first."""
        if len({new.name for new in arrived}) == len(arrived):
            return arrived
        moved = {old.tree for left in self._left.values() for old in left}
        return sorted(arrived, key=lambda new: (new.tree not in moved, layout.usual_rank(new.path)))

    def _renamed(self, new: Revision) -> Revision | None:
        """Return what `new` continues if it is a skill that this commit renames."""
        left = self._left.get(new.traits.renamed_from or "", [])
        if len(left) != 1 or new.inner or left[0].inner or self._left.get(new.name):
            return None
        if self._index.placed(left[0].name):  # a twin or a namesake still has the name
            return None
        old = left.pop()
        copy = renames.copy_history(self._index, old, new.name)
        self._add_ending(old, renamed_to=new.name)
        return copy

    def _predecessor(self, new: Revision) -> Revision | None:
        """Return what `new` continues: a folder moved here, a twin, or a skill once unpublished."""
        left = self._left.get(new.name, [])
        if fitting := [old for old in left if old.tree == new.tree or _may_follow(new, old)]:
            moved = max(fitting, key=partial(_likeness, new))
            left.remove(moved)
            return moved
        if not self._index.revisions(new.name, 1):
            return None
        placed = self._index.placed(new.name, inner=new.inner)
        if twins := [twin for twin in placed if twin.tree == new.tree]:
            return twins[0]
        gone = self._index.unpublished(new.name, inner=new.inner)
        elsewhere = next((old for old in gone if not new.inner and _may_follow(new, old)), None)
        return next((old for old in gone if old.path == new.path), elsewhere)

    def _place(self, new: Revision, old: Revision | None) -> None:
        is_unchanged = old is not None and old.tree == new.tree
        id = old.id if old and is_unchanged else self._add(new, old)
        self._index.place(new, id)
        made_at = self._made_at.get(id) or (old and old.path)
        if new.path != made_at and not new.targets:
            self._index.add_arrival(id, new.path, self._commit.id)

    def _add_ending(self, old: Revision, *, renamed_to: str | None = None) -> None:
        self._add(old._replace(path=old.location, tree=None, problem=None), old, renamed_to)

    def _add(self, new: Revision, old: Revision | None, renamed_to: str | None = None) -> int:
        key = (new.name, new.tree, old.id if old else None, new.inner)
        if key not in self._made:
            credit = self._credits.of(new.path, *new.targets, *([old.location] if old else []))
            self._made[key] = self._index.add_revision(
                new._replace(
                    number=self._last_number(old) + 1 if new.tree else None,
                    commit=self._commit.id,
                    authors=credit.authors,
                    time=self._commit.time,
                    message=credit.message,
                    previous=old.id if old else None,
                    position=self._position,
                    landed=self._landed,
                    pushed_by=self._credits.pusher(),
                    naming=Naming(old.naming.former if old else (), None, renamed_to),
                )
            )
            self._made_at[self._made[key]] = new.path
        return self._made[key]

    def _last_number(self, old: Revision | None) -> int:
        if old is not None and old.number is None:
            old = next(r for r in self._index.revisions(old.name) if r.id == old.previous)
        return (old.number or 0) if old else 0


def _landing(commit: Commit, previous: int) -> int:
    """Return when a commit reached the branch, which cannot be before the previous one did.

    A date that is still to come is false, and must not hold back every later revision.
    """
    return max(commit.committed, previous if previous <= time.time() else 0)


def _may_follow(new: Revision, old: Revision) -> bool:
    """Return False for a translation or a fixture, which never takes the original's place."""
    return layout.is_aside(old.location) or not layout.is_aside(new.location)


def _likeness(new: Revision, old: Revision) -> tuple[bool, int]:
    """Rate how likely it is that a skill which left a place is the one that arrived at another."""
    differing = {*old.location.split("/")} ^ {*new.path.split("/")}
    return old.tree == new.tree, -len(differing)
