import click

from skillsync.cli import complete, options, output
from skillsync.registry import yank
from skillsync.skill import reference


@click.command("yank")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@click.option("--reason", metavar="TEXT", help="Why, for everyone who is moved off it.")
@click.option("--undo", is_flag=True, help="Allow the revision again.")
@options.dry_run
@options.as_json
def command(wanted: str, reason: str | None, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Withdraw a revision from every workspace, pinned or not."""
    reason = (reason or "").strip() or None
    if undo == bool(reason):
        raise click.UsageError("Give either --reason TEXT or --undo.")
    registry, revision, changed = yank.yank(reference.parse(wanted), reason, dry_run=dry_run)
    if as_json:
        output.as_json(revision.as_json(registry.name) | {"yanked": reason, "changed": changed})
        return
    title = f"{revision.name} {revision.label} in {registry.name}"
    if not changed:
        output.line(f"{title} is {'not' if undo else 'already'} yanked")
    elif undo:
        output.line(f"{'Would allow' if dry_run else 'Allowed'} {title} again")
    else:
        output.line(f"{'Would yank' if dry_run else 'Yanked'} {title}")
