import click

from skillsync.cli import complete, options, output, registry_report
from skillsync.registry.publish import rename
from skillsync.registry.publish.rename import RenameResult
from skillsync.registry.write.change import Mode
from skillsync.skill import reference

_VERBS = {"renamed": ("Renamed", "rename", "renaming"), "moved": ("Moved", "move", "moving")}


@click.command("rename")
@click.argument("old", shell_complete=complete.skills)
@click.argument("new")
@options.message
@options.mode
@options.as_json
def command(old: str, new: str, message: str | None, mode: Mode, as_json: bool) -> None:
    """Rename a skill, or move it to another folder.

    NEW is a name, FOLDER/NAME, or FOLDER/ to keep the name. The skill keeps its history, yanks,
    outcomes and state. Workspaces get the new name with their next sync or update, and old locks
    still install.
    """
    result = rename.rename(reference.parse(old), new, message, mode)
    if as_json:
        output.as_json(_as_json(result))
    else:
        output.line(_sentence(result, mode.dry_run))
        registry_report.show_review(result.review, mode.dry_run)
    if _action(result) == "renamed" and not (mode.dry_run or result.review):
        registry_report.show_stages(result.registry, [result.after])


def _action(result: RenameResult) -> str:
    if result.after == result.before:
        return "unchanged"
    return "moved" if result.after.name == result.before.name else "renamed"


def _as_json(result: RenameResult) -> dict[str, object]:
    registry, before, after, review = result
    previous = {"previous_name": before.name, "previous_path": before.location}
    shown = registry.as_json(after._replace(number=None) if review else after)
    return shown | {"action": _action(result)} | previous | registry_report.review_json(review)


def _sentence(result: RenameResult, dry_run: bool) -> str:
    registry, before, after, review = result
    action, where = _action(result), f"{registry.name} ({after.location})"
    if action == "unchanged":
        return f"Unchanged: {after.name} is already in {where}"
    done, to_do, doing = _VERBS[action]
    if review:
        verb = f"{'Would propose' if dry_run else 'Proposed'} {doing}"
    else:
        verb = f"Would {to_do}" if dry_run else done
    if action == "moved":
        return f"{verb} {before.name} to {where}"
    label = "" if review else f" {after.label}"
    return f"{verb} {before.name} to {after.name}{label} in {where}"
