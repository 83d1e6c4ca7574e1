"""Installing the guard as a repository's pre-receive hook."""

import os
import shlex
import sys
from pathlib import Path

from skillsync.git import local, transport
from skillsync.git.source import Source
from skillsync.registry.access import guard
from skillsync.support import events, files
from skillsync.support.errors import Error

_SIGNATURE = "# Written by `skillsync guard install`."
_KEPT = "pre-receive.before-skillsync"
_SCRIPT = """\
#!/bin/sh
{signature}
updates=$(cat)
printf '%s\\n' "$updates" | {command} || exit 1
kept="$(dirname "$0")/{kept}"
if [ -x "$kept" ]; then
    printf '%s\\n' "$updates" | "$kept" "$@"
fi
"""


def install(
    repository: Path, branch: str | None, identities: tuple[str, ...], *, dry_run: bool = False
) -> tuple[Path, str]:
    """The hook, and the branch that it guards."""
    git_dir, hook = _locate(repository)
    source = Source(str(git_dir))
    known = transport.list_refs(source, "HEAD", "refs/heads/*").default_branch(source)
    branch = (branch or "").removeprefix("refs/heads/")
    branch = branch or known or local.head_branch(git_dir) or local.DEFAULT_BRANCH
    theirs = os.path.lexists(hook) and not _is_ours(hook)
    if theirs and os.path.lexists(hook.with_name(_KEPT)):
        raise Error(f"both {hook} and {_KEPT} exist", "Combine them into one, and try again.")
    roles = guard.prepare(git_dir, branch, dry_run=dry_run)
    if not roles.is_open and not roles.root_logins():
        events.warn(
            "no owner of the root has a login. Unless the server knows people by email, none can "
            "push: uninstall the guard, run `skillsync access login EMAIL LOGIN`, and install it"
        )
    if dry_run:
        return hook, branch
    named = [f"--identity={name}" for name in identities]
    command = shlex.join(
        [sys.executable, "-P", "-m", "skillsync", "guard", "run", f"--branch={branch}", *named]
    )
    draft = hook.with_name(f".{hook.name}.new")
    files.replace(
        draft, os.fsencode(_SCRIPT.format(signature=_SIGNATURE, command=command, kept=_KEPT))
    )
    draft.chmod(0o755)
    if theirs:  # linked, not moved, so that no push finds the repository without a hook
        os.link(hook, hook.with_name(_KEPT), follow_symlinks=False)
    draft.replace(hook)
    return hook, branch


def uninstall(repository: Path, *, dry_run: bool = False) -> Path | None:
    _, hook = _locate(repository)
    if not _is_ours(hook):
        return None
    if not dry_run:
        kept = hook.with_name(_KEPT)
        kept.replace(hook) if os.path.lexists(kept) else hook.unlink()
    return hook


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
