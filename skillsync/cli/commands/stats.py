import sys

import click

from skillsync.cli import complete, figures, options, output
from skillsync.registry.outcomes.trend import Point, Trend
from skillsync.workspace.browse import browse, ranking
from skillsync.workspace.browse.browse import Scope

_BAR = 20
_RECENT = 12


@click.command("stats")
@click.argument("name", required=False, shell_complete=complete.skills)
@options.scope
@options.as_json
def command(name: str | None, scope: Scope, as_json: bool) -> None:
    """Show how often skills worked, by revision.

    A revision that is significantly worse than an earlier one is flagged.
    """
    trends = ranking.trends(scope, name)
    qualified = len(scope.pool().known()) > 1
    if as_json:
        output.as_json([_as_json(trend, qualified) for trend in trends])
        return
    if not trends:
        output.aside("No use is recorded yet; `skillsync outcome NAME --success` records one")
    elif name:
        header = ("REVISION", "AUTHOR", "DATE", "USES", "SUCCESS", "CHART", "NOTES")
        output.table(header, [_row(point) for point in trends[0].points], cut=False)
    else:
        rows = [(t.last.name, t.last.label, *figures.cells(t.score), _spark(t)) for t in trends]
        output.table(("SKILL", "REVISION", *figures.HEADER, "BY REVISION"), rows, cut=False)
    for trend in trends:
        if (point := trend.regression) and point.worse_than:
            since = "" if point is trend.points[-1] else ", and no later revision has proved better"
            output.line(
                f"\n{trend.last.name} {point.revision.label} is significantly worse than "
                f"{point.worse_than.label}{since}. To go back:\n"
                f"  {trend.revert_command(qualified=qualified)}"
            )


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


def _as_json(trend: Trend, qualified: bool) -> dict[str, object]:
    return browse.Rated(trend.registry, trend.last, trend.score).as_json() | {
        "revisions": [point.as_json(trend.registry.name) for point in trend.points],
        "revert": trend.revert_command(qualified=qualified),
    }
