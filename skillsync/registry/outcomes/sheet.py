"""`outcomes.json`: one writer's totals and report, which is all that ever leaves a machine."""

import json
from typing import Any, NamedTuple

from skillsync.registry.outcomes import ids, report
from skillsync.registry.outcomes.report import Report
from skillsync.registry.outcomes.tally import Tally, total
from skillsync.skill import names, pin
from skillsync.support import formats, ref_names
from skillsync.support.errors import Error
from skillsync.support.formats import Table

FILE = "outcomes.json"
MAX_BYTES = 4 << 20
MAX_COUNT = 10**9
_REMEMBERED_SERIES = 5000
EVERYONE_ELSE = f"{ref_names.OUTCOME_REFS}everyone/else"
FIRST_GROUP = f"{ref_names.OUTCOME_REFS}first-group/else"
"""A team server adds up other people's counts, and gives them as if they were on these two refs."""

Counts = dict[tuple[str, str], Tally]
"""By name and tree."""
Uses = dict[str, Counts]
"""By id, oldest first. An id usually stands for one use."""


class Sheet(NamedTuple):
    counts: Counts
    batches: tuple[str, ...] = ()
    """The ids of the latest uses, by which one that is sent again is recognised."""
    report: Report | None = None
    damage: str | None = None
    """Why its report could not be read."""

    def lacks(self, uses: Uses) -> Uses:
        """Return those of the uses that are not counted here."""
        known = ids.highest(self.batches) if uses else {}
        return {id: counts for id, counts in uses.items() if not ids.is_covered(id, known)}

    def plus(self, uses: Uses) -> "Sheet":
        """Return the sheet with each of the uses counted once."""
        new = self.lacks(uses)
        if not new:
            return self
        counts = add(self.counts, *new.values())
        return self._replace(counts=counts, batches=_remembered(*self.batches, *new))

    def at_least(self, other: "Sheet") -> "Sheet":
        """Return the higher of each count, so that a deleted or rolled-back ref loses nothing."""
        counts = dict(other.counts)
        for key, tally in self.counts.items():
            counts[key] = Tally(*map(max, tally, counts.get(key, tally)))
        reports = filter(None, (self.report, other.report))
        latest = max(reports, key=lambda one: one.time, default=None)
        return Sheet(counts, _remembered(*other.batches, *self.batches), latest)

    def as_json(self) -> dict[str, Any]:
        spelled = {"counts": counts_as_json(self.counts), "batches": list(self.batches)}
        return spelled | ({"report": self.report.as_json()} if self.report else {})

    def render(self) -> bytes:
        return json.dumps({"format": formats.FORMAT, **self.as_json()}, indent=1).encode() + b"\n"


def add(*several: Counts) -> Counts:
    summed: Counts = {}
    for counts in several:
        for key, tally in counts.items():
            summed[key] = total([summed[key], tally]) if key in summed else tally
    return summed


def _remembered(*known: str) -> tuple[str, ...]:
    return tuple(ids.highest(known).values())[-_REMEMBERED_SERIES:]


def ref(email: str, machine: str) -> str:
    return f"{ref_names.OUTCOME_REFS}{ref_names.from_email(email)}/{machine}"


def owner(ref: str) -> str:
    return ref_names.to_email(ref.removeprefix(ref_names.OUTCOME_REFS).partition("/")[0])


def machine(ref: str) -> str:
    return ref.rpartition("/")[2]


def parse(data: bytes | None) -> Sheet:
    if data is None:
        raise Error(f"it holds no {FILE} of at most {MAX_BYTES >> 20} MiB")
    content = data.decode(errors="replace")
    return read(formats.parse(content, FILE, "", numbered=True, syntax="json"))


def read(table: Table) -> Sheet:
    """Read a sheet. Its counts stand even if its report is damaged, as they can halt a change."""
    table.need("counts", dict)
    counted = Sheet(read_counts(table.table("counts")), table.strings("batches"))
    try:
        return counted._replace(report=report.read(table))
    except Error as error:
        return counted._replace(damage=error.message[:300])


def read_counts(table: Table) -> Counts:
    counts: Counts = {}
    for name in table.data:
        for tree, pair in table.need(name, dict).items():
            if not (names.is_valid(name) and pin.is_tree_id(tree) and _is_pair(pair)):
                raise table.wrong(name[:80], f"needs two counts of 0 to {MAX_COUNT:,} a tree id")
            counts[name, tree] = Tally(*pair)
    return counts


def counts_as_json(counts: Counts) -> dict[str, dict[str, list[int]]]:
    spelled: dict[str, dict[str, list[int]]] = {}
    for (name, tree), tally in sorted(counts.items()):
        spelled.setdefault(name, {})[tree] = [min(count, MAX_COUNT) for count in tally]
    return spelled


def _is_pair(pair: object) -> bool:
    if not isinstance(pair, list) or len(pair) != 2:
        return False
    return all(type(count) is int and 0 <= count <= MAX_COUNT for count in pair)
