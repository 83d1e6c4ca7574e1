"""Showing roll-outs: a registry's rules, and one skill's revisions with their holders."""

from collections.abc import Sequence

from skillsync.cli import output
from skillsync.registry.outcomes.census import Holder
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.rollouts.progress import Progress, RevisionProgress
from skillsync.registry.rollouts.rules import Rule
from skillsync.registry.rollouts.stages import Stage
from skillsync.support import clock, words

_RECENT = 10
_MOST_NAMED = 10


def show_registry(registry: Registry, waiting: list[tuple[Revision, Stage]], as_json: bool) -> None:
    rules = registry.rollouts.rules[::-1]
    if as_json:
        revisions = [one.as_json(registry.name) | stage.as_json() for one, stage in waiting]
        output.as_json({"rules": [rule.as_json() for rule in rules], "revisions": revisions})
        return
    if rules:
        _show_rules(rules)
    else:
        output.line(f"{registry.name} has no roll-out rule, so everyone gets each revision at once")
        output.aside("`skillsync rollout --delay 2d --first GROUP` makes one")
    for revision, stage in waiting:
        output.line(f"{revision.name} {revision.label} {stage.reason}")
    if rules and not waiting:
        output.line("No revision is waiting")


def _show_rules(rules: Sequence[Rule]) -> None:
    inventory = {True: "yes", False: "no", None: None}
    rows = [
        (roles.place(one.folder), one.delay, inventory[one.inventory], ", ".join(one.first))
        for one in rules
    ]
    output.table(("FOLDER", "DELAY", "INVENTORY", "FIRST"), rows, cut=False)
    output.line()


def show_skill(progress: Progress, as_json: bool) -> None:
    for sentence in progress.skipped:
        output.warning(sentence)
    if as_json:
        output.as_json(progress.as_json())
        return
    _show_yanked(progress)
    recent, older = progress.revisions[:_RECENT], progress.revisions[_RECENT:]
    shown = recent + [one for one in older if one.holders and not one.counted_with]
    header = ("REVISION", "STAGE", "AUTHOR", "USES", "SUCCESS", "MACHINES", "NOTES")
    rows = [_row(one, progress.takes_inventory) for one in shown]
    output.table(header, rows, cut=False)
    for one in shown:
        if one.holders and not (one.counted_with or one.yank):
            output.line(f"\n{one.revision.label} is held by:")
            _show_holders(one.holders, _MOST_NAMED)
    if not progress.takes_inventory:
        output.aside("Who holds what is not known; `skillsync rollout --inventory` finds out")


def _show_yanked(progress: Progress) -> None:
    """Print who still holds a yanked revision, and who has yet to say."""
    if not (progress.still_yanked or progress.verdict):
        return
    for revision, holders in progress.still_yanked.items():
        same = (one.revision for one in progress.revisions if one.revision.tree == revision.tree)
        first, *later = reversed([one.label for one in same])
        label = f"{first} (and {words.some(later)}, with the same content)" if later else first
        machines = words.count(len(holders), "machine")
        output.line(f"{label} is yanked, and still on {machines}:", bold=True)
        _show_holders(holders, len(holders))
    if progress.verdict:
        output.line(progress.verdict, bold=True)
    if progress.unconfirmed:
        output.line("Not heard from since the yank:")
        _show_holders(progress.unconfirmed, _MOST_NAMED)
    if progress.without_inventory:
        people = words.some(one.person or "someone" for one in progress.without_inventory)
        output.line(output.one_line(f"Used a yanked revision, and report no inventory: {people}"))
    output.line()


def _show_holders(holders: list[Holder], most: int) -> None:
    """Print the machines that have been silent longest."""
    for one in sorted(holders, key=lambda one: one.seen)[:most]:
        who = f"{one.person} (machine {(one.machine or '')[:8]})" if one.person else "someone"
        output.line(output.one_line(f"  {who}, last heard from at {clock.format_time(one.seen)}"))
    if len(holders) > most:
        output.line(f"  and {len(holders) - most:,} more, which --json lists")


def _row(one: RevisionProgress, has_inventory: bool) -> tuple[object, ...]:
    revision, twin = one.revision, one.counted_with
    notes = (
        one.yank and f"yanked: {one.yank.reason}",
        one.stage.reason,
        twin and f"counted with {twin.label}, which is identical",
    )
    return (
        *(revision.label, one.stage.name, output.person(revision.author)),
        *output.usage_cells(one.tally),
        len(one.holders) if has_inventory and not twin else None,
        "; ".join(note for note in notes if note),
    )
