import sys

import click

from skillsync.cli import complete, figures, options, output
from skillsync.registry.outcomes.census import Usage
from skillsync.registry.outcomes.trend import Point, Trend
from skillsync.support import clock, words
from skillsync.workspace.browse import adoption, browse
from skillsync.workspace.browse.adoption import Unused
from skillsync.workspace.browse.browse import Scope

_BAR = 20
_RECENT = 12
_LOADS = ("LOADS", "PEOPLE", "LAST USE")


@click.command("stats")
@click.argument("name", required=False, shell_complete=complete.skills)
@click.option(
    "--unused",
    metavar="TIME",
    help="List the installed skills that nobody has loaded for this long, such as 30d.",
)
@options.scope
@options.as_json
def command(name: str | None, unused: str | None, scope: Scope, as_json: bool) -> None:
    """Show how often skills were loaded, and how often they worked.

    A revision that is significantly worse than an earlier one is flagged.
    """
    if unused is not None:
        if name:
            raise click.UsageError("Give NAME or --unused, not both.")
        _show_unused(adoption.unused(scope, unused), unused, as_json)
        return
    found = adoption.trends(scope, name)
    qualified = len(scope.pool().known()) > 1
    if as_json:
        output.as_json([_as_json(trend, usage, qualified) for trend, usage in found])
        return
    if not found:
        output.aside("No use is recorded yet; `skillsync outcome NAME --success` records one")
    elif name:
        _show_revisions(*found[0])
    else:
        header = ("SKILL", "REVISION", *_LOADS, *figures.HEADER, "BY REVISION")
        rows = [
            (t.last.name, t.last.label, *_load_cells(usage), *figures.cells(t.score), _spark(t))
            for t, usage in found
        ]
        output.table(header, rows, cut=False)
    for trend, _ in found:
        if (point := trend.regression) and point.worse_than:
            since = "" if point is trend.points[-1] else ", and no later revision has proved better"
            output.line(
                f"\n{trend.last.name} {point.revision.label} is significantly worse than "
                f"{point.worse_than.label}{since}. To go back:\n"
                f"  {trend.revert_command(qualified=qualified)}"
            )


def _show_revisions(trend: Trend, usage: Usage | None) -> None:
    header = ("REVISION", "AUTHOR", "DATE", "USES", "SUCCESS", "CHART", "NOTES")
    output.table(header, [_row(point) for point in trend.points], cut=False)
    if usage and usage.last:
        people = "1 person" if usage.people == 1 else f"{usage.people:,} people"
        loads, last = words.count(usage.loads, "load"), clock.format_time(usage.last)
        output.line(f"\nUsed by {people}, with {loads}, the last at {last}")


def _show_unused(found: list[Unused], duration: str, as_json: bool) -> None:
    if as_json:
        costs = [{"machines": usage.machines, **usage.as_json()} for _, usage in found]
        output.as_json([one.skill.as_json() | cost for one, cost in zip(found, costs, strict=True)])
    elif found:
        rows = [
            (skill.name, usage.machines, len(skill.description), *_load_cells(usage), s.tally.uses)
            for (_, skill, s), usage in found
        ]
        output.table(("SKILL", "MACHINES", "CHARACTERS", *_LOADS, "USES"), rows, cut=False)
        output.aside("Loads by agents with no hook for them, such as Codex, are not counted")
    else:
        output.aside(f"No installed skill has gone without a load for {duration}")


def _load_cells(usage: Usage | None) -> tuple[object, ...]:
    loads, people, last, _ = usage or Usage()
    return loads or None, people or None, last and clock.format_time(last)[:10]


def _row(point: Point) -> tuple[object, ...]:
    revision, rate = point.revision, point.tally.rate
    full, empty = _marks("█░", "#.")
    bar = None if rate is None else (full * round(rate * _BAR)).ljust(_BAR, empty)
    notes = (
        point.worse_than and f"worse than {point.worse_than.label}",
        point.same_as and f"same content as {point.same_as.label}",
        point.yanked and "yanked",
    )
    return (
        *(revision.label, output.person(revision.author), (revision.date or "")[:10]),
        *(point.tally.uses, output.rate(point.tally), bar),
        ", ".join(str(note) for note in notes if note),
    )


def _spark(trend: Trend) -> str:
    unused, *levels = _marks("·▁▂▃▄▅▆▇█", "-_.:=+*%#")
    used = [point for point in trend.points if point.tally.uses]
    shown = trend.points if len(trend.points) <= _RECENT else used[-_RECENT:]
    rates = (point.tally.rate for point in shown)
    return "".join(unused if r is None else levels[round(r * (len(levels) - 1))] for r in rates)


def _marks(blocks: str, plain: str) -> list[str]:
    return list(blocks if (sys.stdout.encoding or "").lower().startswith("utf") else plain)


def _as_json(trend: Trend, usage: Usage | None, qualified: bool) -> dict[str, object]:
    return browse.Rated(trend.registry, trend.last, trend.score).as_json() | {
        **(usage.as_json() if usage else dict.fromkeys(Usage().as_json())),
        "revisions": [point.as_json(trend.registry.name) for point in trend.points],
        "revert": trend.revert_command(qualified=qualified),
    }
