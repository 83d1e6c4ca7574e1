"""Pushing to a local repository that has the branch checked out.

Git's own `updateInstead` refuses for any uncommitted change, even the very edit being published.
Here the checkout follows the branch, and only an edit that would be overwritten stops the push.
"""

import hashlib
import os
import stat
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from skillsync.git import failures, process
from skillsync.git.failures import PushRaced
from skillsync.git.local import EMPTY_TREE
from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.skill import paths
from skillsync.support import files, locks, words
from skillsync.support.errors import Error

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_RECEIVE = "--receive-pack=git -c receive.denyCurrentBranch=ignore receive-pack"
_LOCK = "skillsync-lock"
_JOURNAL = "skillsync-checkout"
_MODES = ("100644", "100755")


class _IndexEntry(NamedTuple):
    mode: str
    id: str


_ABSENT = _IndexEntry("000000", "0" * 40)


def push(mirror: Mirror, parent: str | None, commit: str, branch: str) -> None:
    work_tree = _checked_out_at(mirror.source, branch)
    if work_tree is None:
        mirror.push(commit, branch)
        return
    checkout = _Checkout(work_tree, mirror.path)
    with locks.holding(checkout.git_dir / _LOCK, str(work_tree)):
        checkout.catch_up()
        if checkout.head() != parent:
            raise PushRaced(f"{work_tree} changed during the push", "Try again.")
        checkout.check(parent or EMPTY_TREE, commit)
        files.replace(checkout.journal, f"{parent or EMPTY_TREE} {commit}".encode())
        try:
            mirror.push(commit, branch, _RECEIVE)
        finally:
            checkout.catch_up()


def check_push(mirror: Mirror, parent: str | None, tree: str, branch: str) -> None:
    """Refuse as `push` would, changing nothing."""
    if work_tree := _checked_out_at(mirror.source, branch):
        _Checkout(work_tree, mirror.path).check(parent or EMPTY_TREE, tree)


def finish_interrupted_push(mirror: Mirror) -> None:
    """Update the checked-out files, if a publish was killed between its push and doing so."""
    root = mirror.source.path
    if root and (root / ".git" / _JOURNAL).exists():
        checkout = _Checkout(root, mirror.path)
        with locks.holding(checkout.git_dir / _LOCK, str(root)):
            checkout.catch_up()


def _link_id(link: Path) -> str:
    target = os.fsencode(os.readlink(link))
    return hashlib.sha1(b"blob %d\0%b" % (len(target), target)).hexdigest()


def _checked_out_at(source: Source, branch: str) -> Path | None:
    if source.path is None:
        return None
    listed = process.run("worktree", "list", "--porcelain", cwd=source.path, accept=(0, 128))
    for block in listed.split("\n\n"):
        lines = block.splitlines()
        if f"branch refs/heads/{branch}" in lines:
            if len(lines[1].removeprefix("HEAD ")) == 64:
                raise failures.explain(source, "mismatched algorithms")
            path = Path(lines[0].removeprefix("worktree "))
            return path if path.is_dir() else None
    return None


class _Checkout:
    def __init__(self, root: Path, mirror: Path) -> None:
        self._root = root
        self._mirror = mirror
        self.git_dir = Path(self._git("rev-parse", "--absolute-git-dir").strip())
        self.journal = self.git_dir / _JOURNAL

    def head(self) -> str | None:
        return self._git("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)).strip() or None

    def check(self, old: str, new: str) -> None:
        if any((self.git_dir / name).exists() for name in (*_UNFINISHED, "index.lock")):
            raise Error(
                f"{self._root} is in the middle of a merge, rebase or other Git command",
                "Finish or abort it, then publish again.",
            )
        _, at_risk = self._compare(old, new)
        if at_risk:
            raise Error(
                f"publishing would overwrite uncommitted work in {self._root}: "
                f"{words.some(at_risk)}",
                "Commit or stash it there, then publish again.",
            )

    def catch_up(self) -> None:
        """Bring the files to a pushed commit, also when a killed publish did not."""
        if not self.journal.exists():
            return
        old, new = self.journal.read_text().split()
        if self.head() == new:
            ready, _ = self._compare(old, new)
            listed = os.fsencode("".join(f"{e.mode} {e.id}\t{path}\0" for path, e in ready.items()))
            try:
                self._git("update-index", "-z", "--index-info", stdin=listed)
                self._git("update-index", "-q", "--refresh", accept=(0, 1))
                self._git("read-tree", "-m", "-u", old, new)
            except process.GitFailed as error:
                raise failures.CheckoutBehind(
                    f"the commit was pushed, but the files in {self._root} could not follow it "
                    f"({error.stderr})",
                    f"Move those files aside and run `git read-tree -m -u {old} {new}` there.",
                ) from None
        self.journal.unlink()

    def _compare(self, old: str, new: str) -> tuple[dict[str, _IndexEntry], list[str]]:
        """Return the files that are already as in `new`, and those whose content would be lost."""
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")[:-1]
        changed = {}
        for line, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = line[1:].split()
            changed[path] = _IndexEntry(old_mode, old_id), _IndexEntry(new_mode, new_id)
        index = self._git("ls-files", "--stage", "-z").split("\0")[:-1]
        staged = {entry.partition("\t")[2]: _IndexEntry(*entry.split()[:2]) for entry in index}
        on_disk = self._entries_on_disk(changed)
        ready, at_risk = {}, []
        for path, (before, after) in changed.items():
            actual = on_disk.get(path, {_ABSENT})
            edited = not actual & {before, after, _ABSENT}
            if edited or staged.get(path, _ABSENT) not in (before, after):
                at_risk.append(path)
            elif after in actual and not os.path.isdir(self._root / path):
                ready[path] = after
            elif after != _ABSENT:
                at_risk += self._in_the_way(path, changed)
        return ready, at_risk

    def _in_the_way(self, path: str, changed: Collection[str]) -> list[str]:
        """List files where a folder must go, or in a folder where a file must go."""
        full = self._root / path
        above = [p for p in paths.parents(path) if not os.path.isdir(self._root / p)]
        below = [str(p.relative_to(self._root)) for p in full.rglob("*") if not p.is_dir()]
        return [p for p in above + below if p not in changed and os.path.lexists(self._root / p)]

    def _entries_on_disk(self, names: Collection[str]) -> dict[str, set[_IndexEntry]]:
        """Hash each file as it is, which `publish` reads, and after Git's line-end conversion."""
        links = {name for name in names if os.path.islink(self._root / name)}
        plain = [name for name in names if name not in links and os.path.isfile(self._root / name)]
        found = {name: {_IndexEntry("120000", _link_id(self._root / name))} for name in links}
        has_modes = self._git("config", "--bool", "core.fileMode", accept=(0, 1)).strip() != "false"
        listed = b"".join(b"./" + os.fsencode(name) + b"\n" for name in plain)
        for options in ((), ("--no-filters",)):
            ids = self._git("hash-object", *options, "--stdin-paths", stdin=listed).split()
            for name, id in zip(plain, ids, strict=True):
                executable = bool((self._root / name).stat().st_mode & stat.S_IXUSR)
                modes = [_MODES[executable]] if has_modes else _MODES
                found.setdefault(name, set()).update(_IndexEntry(mode, id) for mode in modes)
        return found

    def _git(self, *args: str, stdin: bytes = b"", accept: tuple[int, ...] = (0,)) -> str:
        # Only the comparison borrows objects: the index must never name one that is not there.
        borrowed = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self._mirror / "objects")}
        env = borrowed if args[0] == "diff-tree" else None
        return process.run(*args, cwd=self._root, env=env, stdin=stdin, accept=accept)
