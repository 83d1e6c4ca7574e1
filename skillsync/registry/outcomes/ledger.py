"""This machine's own outcomes for one registry. They are data, and outlive the cache.

A count is in exactly one place: `open` until a push is begun, then in a writer's `batch`, and in
that writer's `shared` once the registry is seen to hold the batch's id.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git.source import Source
from skillsync.registry.outcomes import sheet
from skillsync.registry.outcomes.sheet import Counts, Sheet
from skillsync.registry.outcomes.tally import Tally, total
from skillsync.support import events, folders, formats, locks
from skillsync.support.errors import Error
from skillsync.support.formats import Table

ME = ""
"""Whoever Git says this user is, by the time that the counts are shared."""
_HINT = "Mend that file, or move it aside to give up the counts that were not yet shared."


class Writer(NamedTuple):
    person: str
    author: str
    shared: Sheet
    commit: str | None = None
    """The one that was seen to hold just what `shared` does."""
    batch: str | None = None
    counts: Counts = {}  # noqa: RUF012 - replaced, never changed

    @property
    def whole(self) -> Sheet:
        return self.shared.plus(self.batch, self.counts) if self.batch else self.shared


class Applied(NamedTuple):
    tree: str
    nanoseconds: int


@dataclass
class Ledger:
    location: str
    machine: str
    open: dict[str, Counts] = field(default_factory=dict)
    """By person."""
    writers: dict[str, Writer] = field(default_factory=dict)
    """By ref."""
    applied: dict[str, dict[str, Applied]] = field(default_factory=dict)
    """By person and name."""
    obstacle: str | None = None
    """Why the counts stay here."""
    told: bool = False
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def unshared(self) -> int:
        waiting = (*self.open.values(), *(writer.counts for writer in self.writers.values()))
        return total(tally for counts in waiting for tally in counts.values()).uses

    def counts(self) -> Counts:
        return sheet.add(*self.open.values(), *(w.whole.counts for w in self.writers.values()))

    def record(self, person: str, name: str, tree: str, *, success: bool) -> None:
        one = {(name, tree): Tally(int(success), int(not success))}
        self.open[person] = sheet.add(self.open.get(person, {}), one)

    def seal(self, person: str, author: str) -> None:
        """Make a batch of the open counts, unless an earlier one is still in doubt."""
        ref = self.ref(author)
        known = self.writers.get(ref, Writer(person, author, Sheet({})))
        if known.batch is None and person in self.open:
            batch, counts = os.urandom(8).hex(), self.open.pop(person)
            self.writers[ref] = Writer(person, author, known.shared, known.commit, batch, counts)

    def unseal(self, ref: str) -> None:
        """Only for a batch that the registry is known to have refused."""
        writer = self.writers.pop(ref)
        if writer.batch:
            self.open[writer.person] = sheet.add(self.open.get(writer.person, {}), writer.counts)
        if writer.shared.counts:
            self.writers[ref] = writer._replace(batch=None, counts={})

    def saw(self, ref: str, commit: str, held: Sheet) -> None:
        """Take in what the registry holds on one of our own refs."""
        writer = self.writers[ref]
        if writer.batch in held.batches:
            writer = writer._replace(shared=writer.whole, batch=None, counts={})
        shared = held.at_least(writer.shared)
        intact = shared.counts == held.counts
        self.writers[ref] = writer._replace(shared=shared, commit=commit if intact else None)

    def ref(self, author: str) -> str:
        return sheet.ref(author.rpartition("<")[2].removesuffix(">"), self.machine)


def load(source: Source) -> Ledger:
    table = formats.read(path(source), _HINT)
    return _read(table) if table else Ledger(source.location, os.urandom(8).hex())


@contextmanager
def editing(source: Source) -> Iterator[Ledger]:
    """Nothing slow may happen inside, since recording waits for it."""
    with locks.holding(locks.path_for(path(source)), f"the outcomes of {source.name}"):
        ledger = load(source)
        yield ledger
        formats.write_json(path(source), _spell(ledger))


def waiting() -> list[Source]:
    """The registries for which counts are still to be shared."""
    found = []
    for file in sorted(folder().glob("[!.]*.json")):
        try:
            table = formats.read(file, _HINT)
            if table and (ledger := _read(table)).unshared:
                found.append(Source(ledger.location))
        except Error as error:
            events.warn(str(error))
    return found


def follow_move(old: Source, new: Source) -> None:
    if path(old).exists() and not path(new).exists():
        with editing(old) as ledger:
            ledger.location = new.location
        path(old).rename(path(new))


def folder() -> Path:
    return folders.data() / "outcomes"


def path(source: Source) -> Path:
    return folder() / f"{folders.key(source.repository)}.json"


def _read(table: Table) -> Ledger:
    opened, writers, applied = (table.table(key) for key in ("open", "writers", "applied"))
    return Ledger(
        table.need("source", str),
        table.need("machine", str),
        {person: sheet.read_counts(opened.table(person)) for person in opened.data},
        {ref: _writer(writers.table(ref)) for ref in writers.data},
        {person: _applied(applied.table(person)) for person in applied.data},
        table.get("obstacle", str),
        bool(table.get("told", bool)),
        table.data,
    )


def _writer(table: Table) -> Writer:
    return Writer(
        table.get("person", str) or ME,
        table.need("author", str),
        sheet.read(table.table("shared")),
        table.get("commit", str),
        table.get("batch", str),
        sheet.read_counts(table.table("counts")),
    )


def _applied(table: Table) -> dict[str, Applied]:
    entries = {name: table.table(name) for name in table.data}
    return {n: Applied(e.need("tree", str), e.need("nanoseconds", int)) for n, e in entries.items()}


def _spell(ledger: Ledger) -> dict[str, Any]:
    return ledger.data | {
        "source": ledger.location,
        "machine": ledger.machine,
        "open": {person: sheet.spell(counts) for person, counts in ledger.open.items()},
        "writers": {
            ref: one._asdict() | {"shared": one.shared.as_json(), "counts": sheet.spell(one.counts)}
            for ref, one in ledger.writers.items()
        },
        "applied": {
            person: {name: one._asdict() for name, one in skills.items()}
            for person, skills in ledger.applied.items()
        },
        "obstacle": ledger.obstacle,
        "told": ledger.told,
    }
