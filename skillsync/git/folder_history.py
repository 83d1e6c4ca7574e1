"""The committed states of a folder in a user's own checkout."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from skillsync.git import borrowed, process
from skillsync.git.objects import Commit, Objects
from skillsync.git.work_tree import WorkTree
from skillsync.skill import paths, tree
from skillsync.skill.package import File, Package
from skillsync.support import words
from skillsync.support.errors import BadSkill, Error


class FolderHistory:
    """The trees that a folder has had in the commits behind HEAD, followed through moves."""

    def __init__(self, checkout: WorkTree, folder: Path) -> None:
        self._checkout = checkout
        self._place = checkout.relative(folder)
        self.trees: list[str] = []
        """Newest first. Empty before the folder's first commit."""
        with suppress(process.GitFailed):
            self.trees = _trees(checkout, self._place) if checkout.head else []

    def packages(self, most: int) -> Iterator[Package]:
        """Yield the files of the newest states, passing over any that cannot be read."""
        if not self.trees:
            return
        with suppress(Error), borrowed.objects(self._checkout.object_store) as objects:
            for handle in self.trees[:most]:
                with suppress(BadSkill):
                    yield tree.load(objects, handle)
            if self._place and objects.contents(self.trees[0]).links:
                yield from self._with_links(objects, most)

    def _with_links(self, objects: Objects, most: int) -> Iterator[Package]:
        """Yield the states at the newest commits, any of which may change what a link leads to."""
        seen = set()
        for commit in self._checkout.git("rev-list", f"--max-count={most}", "HEAD").split():
            root = objects.commit(commit).tree
            if (node := objects.node(root, self._place)) and node.kind == "folder":
                walk = tree.RepositoryWalk(objects, root, self._place)
                with suppress(BadSkill):
                    walk.add_package()
                    if (state := objects.write_nodes(None, walk.files)) not in seen:
                        seen.add(state)
                        yield tree.load(objects, state)


class SkillLog:
    """Reads skills' history in one checkout, which has a commit. `objects` are the checkout's."""

    def __init__(self, checkout: WorkTree, objects: Objects) -> None:
        assert checkout.head is not None
        self._checkout = checkout
        self._objects = objects
        self._head = objects.commit(checkout.head)

    def changes(self, place: str) -> list[tuple[Commit, str]]:
        """Return each commit that changed the skill at `place`, oldest first, and where it was.

        A merge is listed only if it made a state that none of its parents had.
        """
        found: list[tuple[Commit, str]] = []
        at: str | None = place
        if not self._holds(self._head.id, place):  # its move may be uncommitted
            at = self._moved_from(place, "diff-index", self._head.id) or place
        tip, linked = self._head.id, sorted(self.linked(place))
        while at is not None:
            here, at = at, None
            for commit in self._commits(tip, [here, *linked]):
                if not self._holds(commit.id, here):
                    continue
                found.append((commit, here))
                parents = () if self.is_cut_off(commit) else commit.parents
                is_new_here = parents and not any(self._holds(one, here) for one in parents)
                if is_new_here:
                    tip, at = parents[0], self._moved_from(here, "diff-tree", parents[0], commit.id)
                    if at is not None:
                        break
        return found[::-1]

    def is_cut_off(self, commit: Commit) -> bool:
        """Return whether a shallow clone ends at this commit, which then seems to add it all."""
        return bool(commit.parents) and commit.id in self._shallow_ends

    def linked(self, place: str) -> set[str]:
        """Return the paths outside its folder that a skill's links lead to at HEAD."""
        node = self._objects.node(self._head.tree, place)
        if node is None or node.kind != "folder" or not self._objects.contents(node.handle).links:
            return set()
        walk = tree.RepositoryWalk(self._objects, self._head.tree, place)
        with suppress(BadSkill):
            walk.add_package()
        return walk.targets

    def files(self, commit: Commit, place: str, may_link_to: set[str]) -> Package:
        """Return a skill's files at a commit. Raises BadSkill if they cannot be a package."""
        walk = tree.RepositoryWalk(self._objects, commit.tree, place)
        walk.add_package()
        if others := sorted(walk.targets - may_link_to):
            raise BadSkill(f"it links to {words.some(others)}, outside its folder")
        return {
            path: File(self._objects.read(node.handle), node.kind == "executable")
            for path, node in walk.files.items()
        }

    def _commits(self, tip: str, places: list[str]) -> Iterator[Commit]:
        pathspecs = [place or "." for place in places]
        listed = self._checkout.git("rev-list", "--date-order", tip, "--", *pathspecs)
        return map(self._objects.commit, listed.split())

    def _holds(self, commit: str, place: str) -> bool:
        node = self._objects.node(self._objects.commit(commit).tree, place)
        if node is None or node.kind != "folder":
            return False
        return any(paths.is_skill_file(name) for name, _ in self._objects.children(node.handle))

    def _moved_from(self, place: str, command: str, before: str, *after: str) -> str | None:
        """Return the folder that a skill was moved from since the commit `before`.

        That is a folder of the same name that went, or else the one that Git says. A folder that
        kept some files was more than the skill, and they must not travel with its history.
        """
        options = ("-r", "-M", "-z", "--name-status", "--diff-filter=DR")
        fields = iter(self._checkout.git(command, *options, before, *after, "--").split("\0")[:-1])
        gone: dict[str, str | None] = {}
        for status in fields:
            old = next(fields)
            gone[old] = paths.parent(next(fields)) if status.startswith("R") else None
        skills = {paths.parent(p): gone[p] for p in gone if paths.is_skill_file(paths.base(p))}
        namesakes = [old for old in skills if paths.base(old) == paths.base(place)]
        for old in (*namesakes, *(old for old, new in skills.items() if new == place)):
            node = self._objects.node(self._objects.commit(before).tree, old)
            held = self._objects.leaves(node.handle) if node and old else None
            if held and all(paths.join(old, path) in gone for path in held):
                return old
        return None

    @cached_property
    def _shallow_ends(self) -> set[str]:
        if not self._checkout.is_shallow:
            return set()
        return set(self._checkout.git("rev-list", "--max-parents=0", self._head.id, "--").split())


def _trees(checkout: WorkTree, folder: str) -> list[str]:
    places = [folder, *_earlier_places(checkout, folder)]
    pathspecs = [place or "." for place in places]
    commits = checkout.git("rev-list", "--full-history", "HEAD", "--", *pathspecs).split()
    asked = "".join(f"{commit}:{place}\n" for commit in commits for place in places)
    answers = checkout.git(
        "cat-file",
        "--batch-check=%(objecttype) %(objectname)",
        stdin=asked.encode(errors="surrogateescape"),
    )
    found = (line.split()[1] for line in answers.splitlines() if line.startswith("tree "))
    return list(dict.fromkeys(found))


def _earlier_places(checkout: WorkTree, folder: str) -> list[str]:
    """Return where the folder was before each time that Git saw its SKILL.md renamed."""
    listed = checkout.git(
        *("log", "--follow", "--diff-filter=R", "--name-status", "-z", "--format="),
        *("--no-show-signature", "HEAD", "--", paths.join(folder, paths.SKILL_FILE)),
    )
    return [paths.parent(old) for old in listed.split("\0")[1::3]]
