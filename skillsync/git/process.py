"""Running the git program."""

import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from skillsync.git.source import redact
from skillsync.support.errors import Error

Settings = Iterable[tuple[str, str]]

# A Git hook inherits these, and they would aim our git at the hook's repository.
REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)


class GitFailed(Error):
    def __init__(self, command: str, stderr: str) -> None:
        self.stderr = redact(stderr.strip())
        super().__init__(f"git {command} failed: {self.stderr}", "Run `skillsync doctor`.")


def start(
    *args: str,
    git_dir: Path | None = None,
    cwd: Path | None = None,
    settings: Settings = (),
    env: Mapping[str, str] | None = None,
    detached: bool = False,
) -> "subprocess.Popen[bytes]":
    """Start git with pipes. `detached` takes the terminal away, so that nothing can prompt."""
    where = [f"--git-dir={git_dir}"] if git_dir else []
    try:
        return subprocess.Popen(
            ["git", *where, *args],
            cwd=cwd,
            env=_environment(settings) | dict(env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=detached,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise Error("the git program is not on PATH", "Install Git 2.31 or later.") from None


def run(
    *args: str,
    git_dir: Path | None = None,
    cwd: Path | None = None,
    settings: Settings = (),
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    accept: tuple[int, ...] = (0,),
) -> str:
    with start(*args, git_dir=git_dir, cwd=cwd, settings=settings, env=env) as child:
        stdout, stderr = child.communicate(stdin)
    if child.returncode not in accept:
        raise GitFailed(args[0], stderr.decode(errors="replace"))
    return stdout.decode(errors="surrogateescape")


def stop(child: "subprocess.Popen[bytes]", *, detached: bool) -> None:
    """End a child and its helpers, gently enough that git removes its lock files."""
    with suppress(ProcessLookupError, PermissionError):
        if detached and hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGTERM)
        else:
            child.terminate()
    try:
        child.wait(2)
    except subprocess.TimeoutExpired:
        child.kill()


def user_settings(pattern: str, *, git_dir: Path | None = None) -> list[tuple[str, str]]:
    """Return the user's Git settings here, where `includeIf` and a project's own apply."""
    try:
        listed = run("config", "-z", "--get-regexp", pattern, git_dir=git_dir, accept=(0, 1))
    except GitFailed:
        return []
    pairs = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return [(key, value if separator else "true") for key, separator, value in pairs]


def _environment(settings: Settings) -> dict[str, str]:
    env = {key: value for key, value in os.environ.items() if key not in REPOSITORY_VARIABLES}
    # Failures are told apart by git's English messages.
    env |= {"LANGUAGE": "en", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0"}
    # Unlike `-c`, these keep a credential out of the process list.
    number = int(env.get("GIT_CONFIG_COUNT") or 0)
    for key, value in settings:
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        number += 1
    return env | {"GIT_CONFIG_COUNT": str(number)}
