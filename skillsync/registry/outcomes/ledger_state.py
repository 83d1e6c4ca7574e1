"""What a ledger holds, and how each use and report moves towards the registry.

A use gets an id when it is recorded, and is in exactly one place: `open` until a push is begun,
then in a writer's `sending`, and in that writer's `shared` once the registry is seen to hold its
id. A restored or copied ledger drops the uses whose ids the registry already holds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skillsync.registry.outcomes import ids, sheet
from skillsync.registry.outcomes.report import Inventory, Loads, Report
from skillsync.registry.outcomes.sheet import Counts, Sheet, Uses
from skillsync.registry.outcomes.tally import Tally, total
from skillsync.registry.outcomes.turns import Turn
from skillsync.support.person import Person

ME = ""
"""Whoever Git says this user is, by the time that the counts are shared."""
_MOST_WAITING = 1000


class Writer(NamedTuple):
    person: str
    author: str
    shared: Sheet
    commit: str | None = None
    """The one that was seen to hold just what `shared` does."""
    sending: Uses = {}  # noqa: RUF012 - replaced, never changed
    """The uses whose push is in doubt."""
    report: Report | None = None
    """One that the registry has not been seen to hold."""

    @property
    def whole(self) -> Sheet:
        return self.shared.plus(self.sending)._replace(report=self.report or self.shared.report)


class AppliedRevision(NamedTuple):
    tree: str
    nanoseconds: int


@dataclass
class Ledger:
    location: str
    machine: str
    open: dict[str, Uses] = field(default_factory=dict)
    """By person."""
    writers: dict[str, Writer] = field(default_factory=dict)
    """By ref."""
    applied: dict[str, dict[str, AppliedRevision]] = field(default_factory=dict)
    """By person and name."""
    obstacle: str | None = None
    """Why the counts stay here."""
    told: bool = False
    latest: dict[str, str] = field(default_factory=dict)
    """By person, the id of the last use that was recorded."""
    twins: dict[str, str] = field(default_factory=dict)
    """By ref, the commit last read of what a copy of this ledger writes under another email."""
    turn: Turn = field(default_factory=Turn)
    """When the counts may next be pushed in the background."""
    urgent_turn: Turn = field(default_factory=Turn)
    """The same, for what a roll-out is waiting to hear."""
    report: Report | None = None
    """What this machine holds and has loaded, as of now."""
    has_new_report: bool = False
    """Whether that is still to be given to a writer."""
    told_of_inventory: bool = False
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def unshared(self) -> int:
        return total(self.unshared_counts().values()).uses

    @property
    def has_report_waiting(self) -> bool:
        return self.has_new_report or any(writer.report for writer in self.writers.values())

    @property
    def is_waiting(self) -> bool:
        """Whether anything is still to be shared."""
        return self.has_report_waiting or bool(self.unshared)

    @property
    def shared_inventory(self) -> Inventory:
        """What the registry last heard that this machine holds."""
        last = max(self._shared_reports(), key=lambda one: one.time, default=None)
        return (last and last.inventory) or frozenset()

    @property
    def shared(self) -> int:
        sheets = (writer.shared for writer in self.writers.values())
        return total(tally for one in sheets for tally in one.counts.values()).uses

    def counts(self, includes: Callable[[str], bool] = lambda person: True) -> Counts:
        """Return the counts, shared or not, of the people whom `includes` accepts."""
        opened = (summed(uses) for person, uses in self.open.items() if includes(person))
        written = (one.whole.counts for one in self.writers.values() if includes(one.author))
        return sheet.add(*opened, *written)

    def unshared_counts(self) -> Counts:
        waiting = (*self.open.values(), *(writer.sending for writer in self.writers.values()))
        return sheet.add(*map(summed, waiting))

    def unshared_loads(self) -> dict[str, Loads]:
        found = {}
        for name, own in self.report.loads.items() if self.report else ():
            sent = (one.loads[name].times for one in self._shared_reports() if name in one.loads)
            if (more := own.times - max(sent, default=0)) > 0:
                found[name] = own._replace(times=more)
        return found

    def record(self, person: str, name: str, tree: str, *, success: bool) -> None:
        id = self.latest[person] = ids.following(self.latest.get(person))
        uses = self.open.setdefault(person, {})
        uses[id] = {(name, tree): Tally(int(success), int(not success))}
        # Where sharing is off, uses wait for ever. The oldest are added up under the later id.
        if len(uses) > 1 and sum(map(len, self.open.values())) > _MOST_WAITING:
            oldest, second, *_ = uses
            uses[second] = sheet.add(uses.pop(oldest), uses[second])

    def seal(self, person: str, author: str) -> None:
        """Assign the open uses to the author's ref, unless earlier ones are still in doubt.

        That includes those under an earlier email, since an id vouches for all before it.
        """
        ref = self.ref(author)
        known = self.writers.get(ref, Writer(person, author, Sheet({})))
        in_doubt = any(one.sending for one in self.writers.values() if one.person == person)
        if person in self.open and not (known.sending or in_doubt):
            uses = self.open.pop(person)
            self.writers[ref] = known._replace(person=person, author=author, sending=uses)

    def seal_report(self, author: str) -> None:
        """Assign a new report to the author's ref, in place of any that is still on its way."""
        if self.has_new_report:
            self.writers = {ref: one._replace(report=None) for ref, one in self.writers.items()}
            known = self.writers.get(self.ref(author), Writer(ME, author, Sheet({})))
            self.writers[self.ref(author)] = known._replace(report=self.report)
            self.has_new_report = False

    def unseal(self, ref: str) -> None:
        """Move a ref's uses back to `open`, once the registry is known to have refused them."""
        writer = self.writers.pop(ref)
        if writer.sending:
            self.open[writer.person] = writer.sending | self.open.get(writer.person, {})
        if writer.report:
            self.has_new_report = True
        if writer.shared.counts or writer.shared.report:
            self.writers[ref] = writer._replace(sending={}, report=None)

    def has_news(self, ref: str, commit: str) -> bool:
        """Return whether this ledger, or a copy of it, writes the ref and has yet to read this."""
        if ref in self.writers:
            return self.writers[ref].commit != commit
        return sheet.machine(ref) == self.machine and self.twins.get(ref) != commit

    def saw(self, ref: str, commit: str, held: Sheet) -> None:
        """Take in what the registry holds on a ref of this ledger, or of a copy of it."""
        if writer := self.writers.get(ref):
            lacking = held.lacks(writer.sending)
            landed = {id: counts for id, counts in writer.sending.items() if id not in lacking}
            if writer.report and writer.report == held.report:
                arrived = writer.shared._replace(report=writer.report)
                writer = writer._replace(shared=arrived, report=None)
            shared = held.at_least(writer.shared.plus(landed))
            intact = (shared.counts, shared.report) == (held.counts, held.report)
            self.writers[ref] = writer._replace(shared=shared, commit=commit if intact else None)
        else:
            self.twins[ref] = commit
        if self.report and held.report:  # a restored ledger goes on from where the registry is
            self.report = self.report.with_loads_of(held.report)
        opened = {person: held.lacks(uses) for person, uses in self.open.items()}
        self.open = {person: uses for person, uses in opened.items() if uses}
        for other, writer in list(self.writers.items()):
            self.writers[other] = writer._replace(sending=held.lacks(writer.sending))

    def ref(self, author: str) -> str:
        return sheet.ref(Person.parse(author).email, self.machine)

    def _shared_reports(self) -> list[Report]:
        return [one.shared.report for one in self.writers.values() if one.shared.report]


def summed(uses: Uses) -> Counts:
    return sheet.add(*uses.values())
