import click

from skillsync.cli import options, output
from skillsync.support import words
from skillsync.workspace.commands import copy_json, ejecting
from skillsync.workspace.commands.ejecting import Ejection
from skillsync.workspace.disk import rescue
from skillsync.workspace.state import nesting
from skillsync.workspace.state.location import Workspace


@click.command("eject")
@options.is_global
@options.dry_run
@options.as_json
def command(is_global: bool, dry_run: bool, as_json: bool) -> None:
    """Turn the copies into plain, writable files, and forget the workspace.

    Run it in the workspace's own folder. Edits stay, and a skill that is missing or disabled is
    written first. The manifest and the lock are moved to your data folder.
    """
    workspace = ejecting.workspace_here(is_global=is_global)
    done = ejecting.eject(workspace, dry_run=dry_run)
    if as_json:
        output.as_json(_rows(done) if done else [])
    elif done:
        _show(done, dry_run)
    else:
        output.line(f"There is nothing to eject in {workspace.root}")
    if done:
        _show_asides(done, workspace, dry_run)
    if nested := [output.path(root) for root in nesting.below(workspace)]:
        output.aside(f"Skills are still managed in {words.some(nested)}; eject each with -C")


def _rows(done: Ejection) -> list[dict[str, object]]:
    rows = [
        copy_json.as_json(
            step, done.manifest, step.installed.pin if step.installed else step.wanted
        )
        | {"action": "eject", "state": step.state, "problem": None}
        for step in done.copies
    ]
    left_out = done.left_out.items()
    return rows + [{"name": name, "action": "leave-out", "problem": why} for name, why in left_out]


def _show(done: Ejection, dry_run: bool) -> None:
    for step in done.written:
        verb = "Would write" if dry_run else "Wrote"
        output.line(f"{verb} {output.path(step.path)}, which was missing or disabled")
    for target in dict.fromkeys(step.target for step in done.copies):
        names = [step.name for step in done.copies if step.target == target]
        verb = "Would eject" if dry_run else "Ejected"
        output.line(f"{verb} {words.some(names)} in {output.path(target.path)}")
    if not done.copies:
        output.line(f"{'Would forget' if dry_run else 'Forgot'} this workspace")


def _show_asides(done: Ejection, workspace: Workspace, dry_run: bool) -> None:
    for name, why in done.left_out.items():
        output.warning(f"{name} is left out: {why}")
    for reason in done.yanked:
        output.warning(f"a withdrawn revision stays as plain files: {reason}")
    if done.ignored:
        listed = words.some(map(output.path, done.ignored))
        output.warning(f"rules of your own make Git ignore {listed}; use `git add -f` to commit")
    found = ((step.path, step.found.foreign) for step in done.copies if step.found)
    saved = [output.path(copy / name) for copy, names in found for name in names]
    if saved and not workspace.is_global:
        output.aside(
            f"Before you commit, look at what the skills did not bring: {words.some(saved)}"
        )
    if done.copies and not workspace.is_global:
        output.aside(
            "Pulling these files overwrites your colleagues' copies, so anyone with an open edit "
            "should first run `skillsync sync`"
        )
    if any(one.workspace == workspace.root for one in rescue.every()):
        output.aside("`skillsync rescue list` still shows the edits that were rescued here")
    if done.manifest.exists or done.kept_in.exists():
        verb = "Would move" if dry_run else "Moved"
        output.aside(f"{verb} the manifest and the lock to {output.path(done.kept_in)}")
    if done.copies and not dry_run:
        output.aside("The skills here are now yours, and get no more updates or yanks")
