"""Write a history into a bare Git repository."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.registries.history import History

GIT_ENV = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
FIRST_COMMIT_TIME = 1_600_000_000


def git(repository: Path, *args: str, stdin: bytes = b"") -> str:
    command = ["git", "--git-dir", str(repository), *args]
    done = subprocess.run(command, input=stdin, capture_output=True, env=GIT_ENV, check=False)
    if done.returncode:
        raise RuntimeError(f"git {args[0]} failed in {repository}: {done.stderr.decode()}")
    return done.stdout.decode()


def build(history: History, store: Path) -> Path:
    """Return a repository in `store` with this history, reusing one from an earlier run."""
    stream = b"".join(_fast_import(history))
    repository = store / hashlib.sha256(stream).hexdigest()[:12] / "acme" / "skills.git"
    if not repository.exists():
        repository.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            staged = Path(scratch, "skills.git")
            git(staged, "init", "--quiet", "--bare", "--initial-branch=main")
            git(staged, "fast-import", "--quiet", stdin=stream)
            # Hosts keep bitmaps; without them the server's walk would be charged to the client.
            git(staged, "repack", "-adq", "--write-bitmap-index")
            staged.rename(repository)
    allow_filter(repository, True)
    return repository


def allow_filter(repository: Path, allowed: bool) -> None:
    git(repository, "config", "uploadpack.allowFilter", str(allowed).lower())


def commits_under(folder: Path) -> int:
    """Count the commits stored in every repository below `folder`, reachable or not."""
    listing = ("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objecttype)")
    repositories = [h.parent for h in folder.rglob("HEAD") if (h.parent / "objects").is_dir()]
    return sum(git(repository, *listing).split().count("commit") for repository in repositories)


def _fast_import(history: History) -> Iterator[bytes]:
    for number, commit in enumerate(history.commits):
        author = f"Author {number % 7} <author{number % 7}@example.com>"
        time = FIRST_COMMIT_TIME + 3600 * number
        yield f"commit refs/heads/main\ncommitter {author} {time} +0000\n".encode()
        yield _data(commit.message.encode())
        for path, file in commit.files.items():
            yield f"M {'100755' if file.executable else '100644'} inline {path}\n".encode()
            yield _data(file.data)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
