"""Repositories on this machine that are not ours: registries and projects."""

from collections.abc import Mapping
from pathlib import Path

from skillsync.git import process
from skillsync.support.errors import Error

_NOTE_ATTEMPTS = 5
DEFAULT_BRANCH = "main"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def create_bare(path: Path, branch: str = DEFAULT_BRANCH) -> None:
    process.run(
        *("init", "--quiet", "--bare", f"--initial-branch={branch}", "--", str(path)),
        env={"GIT_DEFAULT_HASH": "sha1"},
    )


def git_folder(repository: Path) -> Path:
    """Return the Git folder of a checkout, or a bare repository itself."""
    return repository / ".git" if (repository / ".git").exists() else repository


def head_branch(git_dir: Path) -> str | None:
    """Return the branch that HEAD names, even one with no commit yet."""
    name = process.run("symbolic-ref", "--quiet", "HEAD", git_dir=git_dir, accept=(0, 1, 128))
    return name.strip().removeprefix("refs/heads/") or None


def version() -> tuple[int, ...]:
    return tuple(int(part) for part in process.run("version").split()[2].split(".")[:2])


def resolve(git_dir: Path | None, ref: str) -> str | None:
    """Return the commit that `ref` names, in the current repository unless another is given."""
    arguments = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return process.run(*arguments, git_dir=git_dir, accept=(0, 1)).strip() or None


def add_notes(git_dir: Path, ref: str, notes: Mapping[str, str]) -> None:
    """Give commits a note each. `git notes` cannot, while they are still in a push's quarantine."""
    changes = b"".join(
        b"M 100644 inline %s/%s\n%s" % (id[:2].encode(), id[2:].encode(), _data(f"{note}\n"))
        for id, note in notes.items()
    )
    for attempts_left in reversed(range(_NOTE_ATTEMPTS)):
        head = f"commit {ref}\ncommitter skillsync <> now\n".encode() + _data("Add notes\n")
        parent = f"from {old}\n".encode() if (old := resolve(git_dir, ref)) else b""
        try:
            stream = head + parent + changes
            process.run(
                "fast-import", "--quiet", "--date-format=now", git_dir=git_dir, stdin=stream
            )
            return
        except process.GitFailed:  # another push may have added its own meanwhile
            if not attempts_left:
                raise


def is_ancestor(older: str, newer: str) -> bool:
    """Ask Git, which unlike pygit2 on borrowed objects knows where a shallow clone ends."""
    return process.run("merge-base", older, newer, accept=(0, 1)).strip() == older


def enclosing(folder: Path) -> Path:
    """Return the Git folder that holds the objects of the repository around `folder`."""
    try:
        return (folder / process.run("rev-parse", "--git-common-dir", cwd=folder).strip()).resolve()
    except process.GitFailed:
        raise Error(f"{folder} is not in a Git repository", "Run this in a checkout.") from None


def hooks_folder(git_dir: Path) -> Path:
    chosen = process.run("config", "--path", "core.hooksPath", git_dir=git_dir, accept=(0, 1))
    return (git_dir / (chosen.strip() or "hooks")).resolve()


def _data(text: str) -> bytes:
    data = text.encode(errors="replace")
    return b"data %d\n%s" % (len(data), data)
