"""The file of this machine's outcomes for one registry. It is data, and outlives the cache."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skillsync.git.source import Source
from skillsync.registry.outcomes import report, sheet
from skillsync.registry.outcomes.ledger_state import ME, AppliedRevision, Ledger, Writer, summed
from skillsync.registry.outcomes.sheet import Uses
from skillsync.registry.outcomes.turns import Turn
from skillsync.support import events, folders, formats, locks
from skillsync.support.errors import Error
from skillsync.support.formats import Table

_HINT = "Mend that file, or move it aside to give up the counts that were not yet shared."


def load(source: Source) -> Ledger:
    table = formats.read(path(source), _HINT)
    return _read(table) if table else Ledger(source.location, os.urandom(8).hex())


@contextmanager
def editing(source: Source) -> Iterator[Ledger]:
    """Lock the ledger, and save it after the block. Be quick, since recording waits for it."""
    with locks.holding(locks.path_for(path(source)), f"the outcomes of {source.name}"):
        ledger = load(source)
        yield ledger
        formats.write_json(path(source), _as_json(ledger))


def waiting() -> list[Source]:
    """Return the registries for which counts or a report are still to be shared."""
    return [Source(ledger.location) for ledger in _every() if ledger.is_waiting]


def with_inventory() -> list[Source]:
    """Return the registries whose report lists what this machine holds."""
    return [Source(one.location) for one in _every() if one.report and one.report.inventory]


def follow_move(old: Source, new: Source) -> None:
    if path(old).exists() and not path(new).exists():
        with editing(old) as ledger:
            ledger.location = new.location
        path(old).rename(path(new))


def folder() -> Path:
    return folders.data() / "outcomes"


def path(source: Source) -> Path:
    return folder() / f"{folders.key(source.repository)}.json"


def _every() -> Iterator[Ledger]:
    for file in sorted(folder().glob("[!.]*.json")):
        try:
            if table := formats.read(file, _HINT):
                yield _read(table)
        except Error as error:
            events.warn(str(error))


def _read(table: Table) -> Ledger:
    writers, applied, latest, twins = map(table.table, ("writers", "applied", "latest", "twins"))
    opened = {person: _open_uses(table, person) for person in table.table("open").data}
    return Ledger(
        table.need("source", str),
        table.need("machine", str),
        {person: uses for person, uses in opened.items() if uses},
        {ref: _writer(writers.table(ref)) for ref in writers.data},
        {person: _applied(applied.table(person)) for person in applied.data},
        table.get("obstacle", str),
        bool(table.get("told", bool)),
        {person: latest.need(person, str) for person in latest.data},
        {ref: twins.need(ref, str) for ref in twins.data},
        _turn(table.table("turn")),
        _turn(table.table("urgent_turn")),
        report.read(table),
        bool(table.get("has_new_report", bool)),
        bool(table.get("told_of_inventory", bool)),
        table.data,
    )


def _turn(table: Table) -> Turn:
    return Turn(table.need("due", int), table.need("backoff", int)) if table.data else Turn()


def _open_uses(table: Table, person: str) -> Uses:
    """Return a person's open uses. `open` has their totals, and `uses` breaks those down.

    The first release writes only the totals. They then get one id, which is made from the
    ledger's content so that its copies agree on it.
    """
    totals = sheet.read_counts(table.table("open").table(person))
    uses = _uses(table.table("uses").table(person))
    if summed(uses) == totals:
        return uses
    state = json.dumps([person, *map(table.data.get, ("machine", "open", "writers"))])
    return {hashlib.sha256(state.encode()).hexdigest()[:16]: totals} if totals else {}


def _uses(table: Table) -> Uses:
    return {id: sheet.read_counts(table.table(id)) for id in table.data}


def _writer(table: Table) -> Writer:
    sending, batch = _uses(table.table("uses")), table.get("batch", str)
    if batch and not sending:  # the first release gives one id to a whole push
        sending = {batch: sheet.read_counts(table.table("counts"))}
    return Writer(
        table.get("person", str) or ME,
        table.need("author", str),
        sheet.read(table.table("shared")),
        table.get("commit", str),
        sending,
        report.read(table),
    )


def _applied(table: Table) -> dict[str, AppliedRevision]:
    entries = {name: table.table(name) for name in table.data}
    return {
        n: AppliedRevision(e.need("tree", str), e.need("nanoseconds", int))
        for n, e in entries.items()
    }


def _as_json(ledger: Ledger) -> dict[str, Any]:
    return ledger.data | {
        "source": ledger.location,
        "machine": ledger.machine,
        "open": {
            person: sheet.counts_as_json(summed(uses)) for person, uses in ledger.open.items()
        },
        "uses": {person: _uses_as_json(uses) for person, uses in ledger.open.items()},
        "latest": ledger.latest,
        "writers": {ref: _writer_as_json(writer) for ref, writer in ledger.writers.items()},
        "twins": ledger.twins,
        "applied": {
            person: {name: one._asdict() for name, one in skills.items()}
            for person, skills in ledger.applied.items()
        },
        "obstacle": ledger.obstacle,
        "told": ledger.told,
        "turn": ledger.turn._asdict(),
        "urgent_turn": ledger.urgent_turn._asdict(),
        "report": ledger.report and ledger.report.as_json(),
        "has_new_report": ledger.has_new_report,
        "told_of_inventory": ledger.told_of_inventory,
    }


def _uses_as_json(uses: Uses) -> dict[str, Any]:
    return {id: sheet.counts_as_json(counts) for id, counts in uses.items()}


def _writer_as_json(writer: Writer) -> dict[str, Any]:
    return {
        "person": writer.person,
        "author": writer.author,
        "shared": writer.shared.as_json(),
        "commit": writer.commit,
        "batch": next(reversed(writer.sending), None),
        "counts": sheet.counts_as_json(summed(writer.sending)),
        "uses": _uses_as_json(writer.sending),
        "report": writer.report and writer.report.as_json(),
    }
