import click

from skillsync.cli import complete, options, output, registry_report
from skillsync.registry.publish import yank
from skillsync.registry.publish.yank import YankResult
from skillsync.registry.publish.yank_forecast import Forecast
from skillsync.registry.revision import Revision
from skillsync.registry.write.change import Mode
from skillsync.skill import reference
from skillsync.support import words


@click.command("yank")
@click.argument("wanted", metavar="NAME@WHICH", shell_complete=complete.skills)
@click.option("--reason", metavar="TEXT", help="Why, for everyone who is moved off it.")
@click.option("--undo", is_flag=True, help="Allow the revision again.")
@options.mode
@options.as_json
def command(wanted: str, reason: str | None, undo: bool, mode: Mode, as_json: bool) -> None:
    """Withdraw a revision from every workspace, pinned or not.

    It says where each will land. Revisions with the same content are withdrawn with it.
    """
    reason = (reason or "").strip() or None
    if undo == bool(reason):
        raise click.UsageError("Give either --reason TEXT or --undo.")
    done = yank.yank(reference.parse(wanted), reason, mode)
    if as_json:
        output.as_json(_as_json(done))
        return
    title = f"{done.revision.name} {done.revision.label} in {done.registry.name}"
    if not done.changed:
        output.line(f"{title} is {f'already yanked: {done.reason}' if reason else 'not yanked'}")
    elif done.review:
        verb = "Would propose" if mode.dry_run else "Proposed"
        output.line(f"{verb} {'allowing' if undo else 'yanking'} {title}")
        registry_report.show_review(done.review, mode.dry_run)
    elif undo:
        output.line(f"{'Would allow' if mode.dry_run else 'Allowed'} {title} again")
    else:
        output.line(f"{'Would yank' if mode.dry_run else 'Yanked'} {title}")
    is_pending = done.changed and bool(mode.dry_run or done.review)
    if done.identical and (done.changed or reason):
        labels = words.some(one.label for one in done.identical)
        verb = "would go" if is_pending else "goes"
        output.line(f"The same {verb} for {labels}, whose content is identical")
    if done.restored and done.restored_as:
        output.line(
            f"The branch {'would hold' if is_pending else 'now holds'} the content of "
            f"{done.restored.label}, as a new revision, {done.restored_as.label}"
        )
    if done.lands:
        _show_landings(done.lands, done, is_pending)


def _show_landings(lands: Forecast, done: YankResult, is_pending: bool) -> None:
    will, name = "would" if is_pending else "will", done.revision.name
    if lands.pin is None:
        output.line(
            f"No other revision can be installed, so sync {will} remove {name} from every "
            "workspace that has it"
        )
        return
    ranges: dict[Revision | None, list[str]] = {}
    for asked, revision in lands.ranges.items():
        ranges.setdefault(revision, []).append(asked)
    rows = [
        ("follows the newest", lands.follower),
        *((f"asks for {words.some(asked, 3)}", revision) for revision, asked in ranges.items()),
        ("is pinned, or has follow = false", lands.pin),
    ]
    output.line(f"At its next sync, a workspace that has {done.revision.label} {will}:")
    for kind, revision in rows:
        if revision is None:
            fate = f"lose {name}"
        else:
            fate = f"move to {revision.label}{f' ({revision.version})' if revision.version else ''}"
        output.line(f"  {fate}, if it {kind}")
    if lands.heirs:
        output.line(
            f"{words.some(one.label for one in lands.heirs)} came later and may carry the same "
            f"change; `skillsync diff {name}@{done.revision.label} {name}@{lands.heirs[-1].label}` "
            "shows what was undone"
        )
    rollouts, place = done.registry.rollouts, done.revision.location
    if rollouts.stages_at(place):
        output.line("Where that revision is not released yet, it gets the nearest one that is")
    if rollouts.takes_inventory_at(place):
        output.aside(f"`skillsync rollout {name}` shows who still holds it")


def _as_json(done: YankResult) -> dict[str, object]:
    facts = {
        "yanked": done.reason,
        "changed": done.changed,
        "restored": done.restored and done.restored.number,
        "restored_as": done.restored_as and done.restored_as.number,
        "identical": [one.number for one in done.identical],
        "lands": done.lands and done.lands.as_json(),
    }
    return done.registry.as_json(done.revision) | facts | registry_report.review_json(done.review)
