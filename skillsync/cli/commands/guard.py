import os
import sys
from pathlib import Path

import click

from skillsync.cli import options, output
from skillsync.registry.admin import guard, hook

_MOST_REASONS = 20
_repository = click.argument("repository", metavar="REPO", type=options.PATH)
_identity = click.option(
    "--identity",
    "identities",
    metavar="VARIABLE",
    multiple=True,
    help="Believe only this variable about who pushes. [default: the usual ones]",
)


@click.group("guard")
def command() -> None:
    """Enforce the roles on a self-hosted Git server."""


@command.command("install")
@_repository
@click.option(
    "--branch", metavar="BRANCH", help="The registry's branch. [default: the default one]"
)
@_identity
@options.dry_run
@options.as_json
def install(
    repository: Path, branch: str | None, identities: tuple[str, ...], dry_run: bool, as_json: bool
) -> None:
    """Set the pre-receive hook, keeping any that is there."""
    path, guarded = hook.install(repository, branch, identities, dry_run=dry_run)
    sentence = f"{'Would guard' if dry_run else 'Guarding'} the branch {guarded} with {path}"
    output.result(as_json, {"hook": str(path), "branch": guarded}, sentence)


@command.command("uninstall")
@_repository
@options.dry_run
@options.as_json
def uninstall(repository: Path, dry_run: bool, as_json: bool) -> None:
    """Remove the hook, and put back the one before it."""
    path = hook.uninstall(repository, dry_run=dry_run)
    verb = "Would remove" if dry_run else "Removed"
    sentence = f"{verb} the guard from {path}" if path else "There is no guard"
    output.result(as_json, {"hook": path and str(path)}, sentence)


@command.command("run")
@click.option("--branch", metavar="BRANCH", required=True, help="The registry's branch.")
@_identity
def run(branch: str, identities: tuple[str, ...]) -> int:
    """Judge a push. This is what the hook runs."""
    git_dir = Path(os.environ.get("GIT_DIR", ".")).resolve()
    lines = os.fsdecode(sys.stdin.buffer.read())
    reasons = guard.refusals(lines, git_dir, branch, identities, os.environ)
    for reason in reasons[:_MOST_REASONS]:
        output.aside(reason, "skillsync")
    return int(bool(reasons))
