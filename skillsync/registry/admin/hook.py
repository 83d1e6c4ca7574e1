"""Installing the guard as a repository's pre-receive hook."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from skillsync.git import local, transport
from skillsync.git.source import Source
from skillsync.registry.admin import guard
from skillsync.support import events, files
from skillsync.support.errors import Error

_SIGNATURE = "# Written by `skillsync guard install`."
_KEPT = "hooks.before-skillsync"
_SCRIPT = """\
#!/bin/sh
{signature}
updates=$(cat)
printf '%s\\n' "$updates" | {command} || exit 1
kept="$(dirname "$0")/../{kept}/pre-receive"
if [ -x "$kept" ]; then
    printf '%s\\n' "$updates" | "$kept" "$@"
fi
"""


def install(
    repository: Path, branch: str | None, identities: tuple[str, ...], *, dry_run: bool = False
) -> tuple[Path, str]:
    """Install the guard. Return the hook's path, and the branch that it guards."""
    git_dir, hook = _locate(repository)
    source = Source(str(git_dir))
    known = transport.list_refs(source, "HEAD", "refs/heads/*").default_branch(source)
    branch = (branch or "").removeprefix("refs/heads/")
    branch = branch or known or local.head_branch(git_dir) or local.DEFAULT_BRANCH
    theirs = os.path.lexists(hook) and not _is_ours(hook)
    if theirs and os.path.lexists(_kept(hook)):
        raise Error(f"both {hook} and {_kept(hook)} exist", "Combine them into one, and try again.")
    roles = guard.prepare(git_dir, branch, dry_run=dry_run)
    if not roles.is_open and not roles.root_logins():
        events.warn(
            "no owner of the root has a login. Unless the server knows people by email, none can "
            "push: uninstall the guard, run `skillsync access login EMAIL LOGIN`, and install it"
        )
    if dry_run:
        return hook, branch
    named = [f"--identity={name}" for name in identities]
    command = [sys.executable, "-P", "-m", "skillsync", "guard", "run", f"--branch={branch}"]
    script = _SCRIPT.format(signature=_SIGNATURE, command=shlex.join(command + named), kept=_KEPT)
    draft = hook.with_name(f".{hook.name}.new")
    files.replace(draft, os.fsencode(script))
    draft.chmod(0o755)
    if theirs:
        _keep(hook, draft)
    draft.replace(hook)
    return hook, branch


def uninstall(repository: Path, *, dry_run: bool = False) -> Path | None:
    _, hook = _locate(repository)
    if not _is_ours(hook):
        return None
    if not dry_run:
        kept = _kept(hook)
        if os.path.lexists(kept):
            kept.replace(hook)
        else:
            hook.unlink()
        for link in filter(Path.is_symlink, kept.parent.glob("*")):
            link.unlink()
        with suppress(OSError):
            kept.parent.rmdir()
    return hook


def _kept(hook: Path) -> Path:
    return hook.parent.with_name(_KEPT) / hook.name


def _keep(hook: Path, draft: Path) -> None:
    """Set a hook aside under its own name and with its neighbours, since it may rely on both."""
    kept = _kept(hook)
    kept.parent.mkdir(exist_ok=True)
    for neighbour in hook.parent.iterdir():
        link = kept.with_name(neighbour.name)
        if neighbour not in (hook, draft) and not os.path.lexists(link):
            link.symlink_to(Path("..", hook.parent.name, neighbour.name))
    # Linked, not moved, so that no push finds the repository without a hook.
    os.link(hook, kept, follow_symlinks=False)


def _locate(repository: Path) -> tuple[Path, Path]:
    git_dir = (repository / ".git" if (repository / ".git").is_dir() else repository).resolve()
    if not (git_dir / "objects").is_dir():
        raise Error(f"{repository} is not a Git repository", "Give its folder on the server.")
    hooks = local.hooks_folder(git_dir)
    if not hooks.is_relative_to(git_dir):
        raise Error(
            f"core.hooksPath or a link puts the hooks in {hooks}, which others may share",
            "Call `skillsync guard run --branch BRANCH` from the pre-receive hook there.",
        )
    # Gitea and Forgejo rewrite the hook itself, and run everything in this folder.
    shared = hooks / "pre-receive.d"
    dispatches = shared.is_dir() and (shared / "gitea").exists()
    return git_dir, shared / "skillsync" if dispatches else hooks / "pre-receive"


def _is_ours(hook: Path) -> bool:
    return hook.is_file() and _SIGNATURE.encode() in hook.read_bytes()
