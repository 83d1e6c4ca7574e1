"""The committed states of a folder in a user's own checkout."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skillsync.git import borrowed, process
from skillsync.git.objects import Objects
from skillsync.git.work_tree import WorkTree
from skillsync.skill import paths, tree
from skillsync.skill.package import Package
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
