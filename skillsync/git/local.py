"""Repositories on this machine that are not ours: registries and projects."""

from pathlib import Path

from skillsync.git import process

DEFAULT_BRANCH = "main"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def create_bare(path: Path, branch: str = DEFAULT_BRANCH) -> None:
    process.run(
        *("init", "--quiet", "--bare", f"--initial-branch={branch}", "--", str(path)),
        env={"GIT_DEFAULT_HASH": "sha1"},
    )


def head_branch(git_dir: Path) -> str | None:
    """The branch that HEAD names, even one with no commit yet."""
    name = process.run("symbolic-ref", "--quiet", "HEAD", git_dir=git_dir, accept=(0, 1, 128))
    return name.strip().removeprefix("refs/heads/") or None


def is_tracked(file: Path) -> bool:
    return bool(process.run("ls-files", "--", file.name, cwd=file.parent, accept=(0, 128)))


def version() -> tuple[int, ...]:
    return tuple(int(part) for part in process.run("version").split()[2].split(".")[:2])
