"""Showing what install, update, uninstall and import did."""

from collections.abc import Callable
from itertools import groupby

from skillsync.cli import output
from skillsync.support import words
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver import problems
from skillsync.workspace.driver.job import Report

_VERBS = {
    "install": ("Installed", "Would install"),
    "update": ("Updated", "Would update"),
    "repair": ("Repaired", "Would repair"),
    "take-over": ("Now managing", "Would manage"),
    "adopt": ("Adopted", "Would adopt"),
    "remove": ("Removed", "Would remove"),
    "release": ("No longer managing", "Would no longer manage"),
}


def show(
    report: Report,
    dry_run: bool,
    as_json: bool,
    idle: str,
    print_rows: Callable[[list[dict[str, object]]], None] = output.as_json,
) -> int:
    """Print a report, or `idle` if nothing needed doing, and return the exit code."""
    if as_json:
        print_rows(rows(report))
    elif report.relocked or any(step.changes_disk for step in report.steps):
        show_changes(report, dry_run)
        _show_relocked(report, dry_run)
    elif not report.failed:
        kept = {step.name for step in report.steps if step.action == "none"}
        output.line(idle.format(skills=words.count(len(kept), "skill")))
    _show_ahead(report)
    show_asides(report, dry_run)
    return int(report.failed)


def rows(report: Report) -> list[dict[str, object]]:
    return [_as_json(step, report) for step in report.steps]


def show_changes(report: Report, dry_run: bool) -> None:
    if changes := [step for step in report.steps if step.changes_disk]:
        output.line("\n".join(_lines(changes, dry_run)))


def show_asides(report: Report, dry_run: bool) -> None:
    for step in (step for step in report.steps if step.changes_disk):
        if step.found and step.found.foreign and step.wanted:
            foreign = words.some(step.found.foreign)
            place = output.path(step.path)
            output.aside(f"Kept {foreign} in {place}, which the skill did not bring")
        is_edited = step.found and step.found.edited and step.action != "release"
        if dry_run and (step.action == "adopt" or is_edited):
            output.aside(f"Would first rescue your changes in {output.path(step.path)}")
    failing = {problem.name for problem in report.problems if problem.fails}
    for name in sorted(report.held.keys() - failing):
        output.warning(f"{name} is held: {report.held[name]}")
    for error in problems.summarize(one for one in report.problems if not one.fails):
        output.warning(str(error))
    for error in problems.summarize(one for one in report.problems if one.fails):
        output.error(error.message, error.hint)


def _show_ahead(report: Report) -> None:
    for is_staged in (False, True):
        names = sorted(name for name in report.ahead if (name in report.on_trial) == is_staged)
        if names:
            ahead = words.some(f"{name} to {report.ahead[name].label}" for name in names)
            stay, them = words.agree(names, "stays", "stay"), words.agree(names, "it", "them")
            locks = f"`skillsync update` locks {them}{' once released' if is_staged else ''}"
            output.aside(f"Sync has moved {ahead}, which {stay}; {locks}")


def _show_relocked(report: Report, dry_run: bool) -> None:
    """Print the changes to the lock that changed no copy, as sync had already moved it."""
    said = {step.name for step in report.steps if step.changes_disk}
    for name, pin in report.relocked.items():
        if name not in said and pin:
            output.line(f"{'Would lock' if dry_run else 'Locked'} {name} {pin.label}")
        elif name not in said:
            output.line(f"{'Would drop' if dry_run else 'Dropped'} {name} from the lock")


def _lines(changes: list[Step], dry_run: bool) -> list[str]:
    places = {target: output.path(target.path) for target in {step.target for step in changes}}
    described = [(step.name, _describe(step, dry_run), places[step.target]) for step in changes]
    described.sort()
    return [
        f"{what} in {' and '.join(place for *_, place in group)}"
        for what, group in groupby(described, key=lambda item: item[1])
    ]


def _describe(step: Step, dry_run: bool) -> str:
    text = f"{_VERBS[step.action][dry_run]} {step.name}"
    if step.wanted is None:
        return text
    if step.installed and step.installed.pin.label != step.wanted.label:
        text += f" {step.installed.pin.label} ->"
    by = output.person(step.wanted.author)
    return f"{text} {step.wanted.label}{f' by {by}' if by else ''}"


def _as_json(step: Step, report: Report) -> dict[str, object]:
    from skillsync.workspace.commands import copy_json

    before = step.installed.pin if step.installed else None
    misses = report.misses.get((step.target, step.name))
    return copy_json.as_json(step, report.manifest, step.wanted or before, misses) | {
        "action": step.action,
        "relocked": step.name in report.relocked,
        "ahead": step.name in report.ahead,
        "held": report.held.get(step.name),
        "yanked": report.yanked.get(step.name),
        "previous_revision": before and before.revision,
        "rescues": [rescue.id for rescue in report.rescues if rescue.origin == step.path],
    }
