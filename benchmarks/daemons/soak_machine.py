"""The soak's machine: workspaces on two branches that use a local and a remote registry."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common.git_server import Server, serve
from benchmarks.common.sandbox import Sandbox, sandbox
from benchmarks.daemons.publisher import TARGET, Publisher

WORKSPACES = 8
LOCAL = [f"local-{n}" for n in range(4)]
REMOTE = [f"remote-{n}" for n in range(4)]
# What the branch `other` changes.
PINNED = (LOCAL[0], REMOTE[0])
DROPPED = LOCAL[-1]


class SoakMachine:
    def __init__(
        self, skillsync: Path, box: Sandbox, local: Publisher, remote: Publisher, server: Server
    ) -> None:
        self.skillsync = str(skillsync)
        self.box = box
        self.local = local
        self.server = server
        self.authors = dict.fromkeys(LOCAL, local) | dict.fromkeys(REMOTE, remote)
        self.branches = {box.home / f"clone-{n}": "main" for n in range(WORKSPACES)}
        self._write_branches()
        for workspace in self.branches:
            box.call("git", "clone", str(box.project), str(workspace))
            box.call(self.skillsync, "install", cwd=workspace)

    def wanted(self) -> dict[Path, int | None]:
        """Return the revision that each copy should reach, or None if it should be gone."""
        newest: dict[str, int | None] = {n: by.newest[n] for n, by in self.authors.items()}
        revisions = {"main": newest, "other": newest | dict.fromkeys(PINNED, 1) | {DROPPED: None}}
        return {
            workspace / TARGET / name: revision
            for workspace, branch in self.branches.items()
            for name, revision in revisions[branch].items()
        }

    def switch(self, workspace: Path) -> None:
        self.branches[workspace] = "other" if self.branches[workspace] == "main" else "main"
        self.box.call("git", "checkout", self.branches[workspace], cwd=workspace)

    def _write_branches(self) -> None:
        call, skillsync = self.box.call, self.skillsync
        call(skillsync, "registry", "add", "local", str(self.local.repository))
        call(skillsync, "registry", "add", "remote", self.server.url)
        call("git", "checkout", "-b", "main")
        call(skillsync, "install", *self.authors, "--target", "claude")
        call("git", "add", "skillsync.toml", "skillsync.lock")
        call("git", "commit", "-m", "Install skills")
        call("git", "checkout", "-b", "other")
        call(skillsync, "install", *(f"{name}@r1" for name in PINNED))
        call(skillsync, "uninstall", DROPPED)
        call("git", "commit", "-am", "Pin two skills and drop one")
        call("git", "checkout", "main")


@contextmanager
def soak_machine(skillsync: Path, timeout: float) -> Iterator[SoakMachine]:
    with sandbox(timeout) as box, sandbox(timeout) as elsewhere:
        local = Publisher(skillsync, elsewhere, "local", LOCAL)
        remote = Publisher(skillsync, elsewhere, "remote", REMOTE)
        with serve(remote.repository) as server:
            yield SoakMachine(skillsync, box, local, remote, server)
