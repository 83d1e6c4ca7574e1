"""Pushing to a local repository that has the branch checked out.

Git's own `updateInstead` refuses for any uncommitted change, even the very edit being published.
Here the checkout follows the branch, and only an edit that would be overwritten stops the push.
"""

import os
from pathlib import Path

from skillsync.git import process
from skillsync.git.failures import PushRaced
from skillsync.git.local import EMPTY_TREE
from skillsync.git.mirror import Mirror
from skillsync.skill import paths
from skillsync.support import files, locks, words
from skillsync.support.errors import Error

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_RECEIVE = "--receive-pack=git -c receive.denyCurrentBranch=ignore receive-pack"


def push(mirror: Mirror, parent: str | None, commit: str, branch: str) -> None:
    work_tree = _checked_out_at(mirror.source.path, branch) if mirror.source.path else None
    if work_tree is None:
        mirror.push(commit, branch)
        return
    checkout = _Checkout(work_tree, mirror.path)
    with locks.holding(checkout.git_dir / "skillsync-lock", str(work_tree)):
        checkout.catch_up()
        if checkout.head() != parent:
            raise PushRaced(f"{work_tree} changed during the push", "Try again.")
        checkout.check(parent or EMPTY_TREE, commit)
        files.replace(checkout.journal, f"{parent or EMPTY_TREE} {commit}".encode())
        try:
            mirror.push(commit, branch, _RECEIVE)
        finally:
            checkout.catch_up()


def _checked_out_at(repository: Path, branch: str) -> Path | None:
    listed = process.run("worktree", "list", "--porcelain", cwd=repository, accept=(0, 128))
    for block in listed.split("\n\n"):
        lines = block.splitlines()
        if f"branch refs/heads/{branch}" in lines:
            path = Path(lines[0].removeprefix("worktree "))
            return path if path.is_dir() else None
    return None


class _Checkout:
    def __init__(self, root: Path, mirror: Path) -> None:
        self._root = root
        self._mirror = mirror
        self.git_dir = Path(self._git("rev-parse", "--absolute-git-dir").strip())
        self.journal = self.git_dir / "skillsync-checkout"

    def head(self) -> str | None:
        return self._git("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)).strip() or None

    def check(self, old: str, new: str) -> None:
        if any((self.git_dir / name).exists() for name in (*_UNFINISHED, "index.lock")):
            raise Error(
                f"{self._root} is in the middle of a merge, rebase or other Git command",
                "Finish or abort it, then publish again.",
            )
        _, endangered = self._compare(old, new)
        if endangered:
            raise Error(
                f"publishing would overwrite uncommitted work in {self._root}: "
                f"{words.some(endangered)}",
                "Commit or stash it there, then publish again.",
            )

    def catch_up(self) -> None:
        """Bring the files to a pushed commit, also when a killed publish did not."""
        if not self.journal.exists():
            return
        old, new = self.journal.read_text().split()
        if self.head() == new:
            ready, _ = self._compare(old, new)
            listed = b"".join(os.fsencode(path) + b"\0" for path in ready)
            try:
                self._git("update-index", "--add", "--remove", "-z", "--stdin", stdin=listed)
                self._git("update-index", "-q", "--refresh", accept=(0, 1))
                self._git("read-tree", "-m", "-u", old, new)
            except process.GitFailed as error:
                raise Error(
                    f"the commit was pushed, but the files in {self._root} could not follow it "
                    f"({error.stderr})",
                    f"Move those files aside and run `git read-tree -m -u {old} {new}` there.",
                ) from None
        self.journal.unlink()

    def _compare(self, old: str, new: str) -> tuple[list[str], list[str]]:
        """Files that already are as they will be, and files whose content would be lost."""
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")[:-1]
        changed = {
            path: line.split()[2:4] for line, path in zip(fields[::2], fields[1::2], strict=True)
        }
        index = self._git("ls-files", "--stage", "-z").split("\0")[:-1]
        staged = {entry.partition("\t")[2]: entry.split()[1] for entry in index}
        on_disk = self._hash([path for path in changed if os.path.isfile(self._root / path)])
        absent = "0" * 40
        ready, endangered = [], []
        for path, (before, after) in changed.items():
            content = on_disk.get(path, absent)
            edited = content not in (before, after, absent) and not (self._root / path).is_symlink()
            if edited or staged.get(path, absent) not in (before, after):
                endangered.append(path)
            elif content == after and not os.path.isdir(self._root / path):
                ready.append(path)
            elif after != absent:
                endangered += self._in_the_way(path, changed)
        return ready, endangered

    def _in_the_way(self, path: str, changed: dict[str, list[str]]) -> list[str]:
        """Files where a folder must go, or in a folder where a file must go."""
        full = self._root / path
        above = [p for p in paths.parents(path) if not os.path.isdir(self._root / p)]
        below = [str(p.relative_to(self._root)) for p in full.rglob("*") if not p.is_dir()]
        return [p for p in above + below if p not in changed and os.path.lexists(self._root / p)]

    def _hash(self, names: list[str]) -> dict[str, str]:
        listed = b"".join(b"./" + os.fsencode(name) + b"\n" for name in names)
        ids = self._git("hash-object", "--stdin-paths", stdin=listed).split()
        return dict(zip(names, ids, strict=True))

    def _git(self, *args: str, stdin: bytes = b"", accept: tuple[int, ...] = (0,)) -> str:
        # Only the comparison borrows objects: the index must never name one that is not there.
        borrowed = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self._mirror / "objects")}
        env = borrowed if args[0] == "diff-tree" else None
        return process.run(*args, cwd=self._root, env=env, stdin=stdin, accept=accept)
