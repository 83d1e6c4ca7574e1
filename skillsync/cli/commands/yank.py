import click

from skillsync.cli import complete, options, output, registry_report
from skillsync.registry.publish import yank
from skillsync.registry.write.writer import Mode
from skillsync.skill import reference


@click.command("yank")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@click.option("--reason", metavar="TEXT", help="Why, for everyone who is moved off it.")
@click.option("--undo", is_flag=True, help="Allow the revision again.")
@options.mode
@options.as_json
def command(wanted: str, reason: str | None, undo: bool, mode: Mode, as_json: bool) -> None:
    """Withdraw a revision from every workspace, pinned or not."""
    reason = (reason or "").strip() or None
    if undo == bool(reason):
        raise click.UsageError("Give either --reason TEXT or --undo.")
    registry, revision, changed, review, restored = yank.yank(reference.parse(wanted), reason, mode)
    if as_json:
        output.as_json(
            registry.as_json(revision)
            | {"yanked": reason, "changed": changed, "restored": restored and restored.number}
            | registry_report.review_json(review)
        )
        return
    title = f"{revision.name} {revision.label} in {registry.name}"
    if not changed:
        output.line(f"{title} is {'not' if undo else 'already'} yanked")
    elif review:
        verb = "Would propose" if mode.dry_run else "Proposed"
        output.line(f"{verb} {'allowing' if undo else 'yanking'} {title}")
        registry_report.show_review(review, mode.dry_run)
    elif undo:
        output.line(f"{'Would allow' if mode.dry_run else 'Allowed'} {title} again")
    else:
        output.line(f"{'Would yank' if mode.dry_run else 'Yanked'} {title}")
    if restored:
        verb = "would hold" if mode.dry_run or review else "now holds"
        output.line(f"The branch {verb} the content of {restored.label}, as a new revision")
