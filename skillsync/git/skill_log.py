"""The commits that changed a skill's folder in a user's own checkout, followed through moves."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from skillsync.git.objects import Commit, Objects
from skillsync.git.work_tree import WorkTree
from skillsync.skill import paths, tree
from skillsync.skill.package import File, Package
from skillsync.support import words
from skillsync.support.errors import BadSkill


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

    def _moved_from(self, place: str, command: str, *sides: str) -> str | None:
        """Return the folder that a change moved a skill from.

        That is a folder of the same name that lost its SKILL.md, or else the one that Git says.
        """
        options = ("-r", "-M", "-z", "--name-status", "--diff-filter=DR")
        fields = iter(self._checkout.git(command, *options, *sides, "--").split("\0")[:-1])
        renamed = None
        for status in fields:
            old, new = next(fields), next(fields) if status.startswith("R") else ""
            if paths.is_skill_file(paths.base(old)):
                if paths.base(paths.parent(old)) == paths.base(place):
                    return paths.parent(old)
                if paths.is_skill_file(paths.base(new)) and paths.parent(new) == place:
                    renamed = paths.parent(old)
        return renamed

    @cached_property
    def _shallow_ends(self) -> set[str]:
        if not self._checkout.is_shallow:
            return set()
        return set(self._checkout.git("rev-list", "--max-parents=0", self._head.id, "--").split())
