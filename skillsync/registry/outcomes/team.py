"""Every writer's counts and report as last fetched, in the cache."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.outcomes.report import Loads
from skillsync.registry.outcomes.sheet import Counts, Sheet
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.read import index
from skillsync.registry.yanks import YankKey

_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS writers (
    ref TEXT PRIMARY KEY, id TEXT NOT NULL, reported INTEGER, damage TEXT);
CREATE TABLE IF NOT EXISTS counts (
    ref TEXT, name TEXT, tree TEXT, successes INTEGER, failures INTEGER,
    PRIMARY KEY (ref, name, tree)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS loads (
    ref TEXT, name TEXT, times INTEGER, last INTEGER, PRIMARY KEY (ref, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS holdings (
    ref TEXT, name TEXT, tree TEXT, PRIMARY KEY (ref, name, tree)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS counts_by_name ON counts (name);
CREATE INDEX IF NOT EXISTS loads_by_name ON loads (name);
CREATE INDEX IF NOT EXISTS holdings_by_name ON holdings (name, tree);
COMMIT;
"""
_LISTED = "(SELECT value FROM json_each(?))"
_HAS_INVENTORY = "ref IN (SELECT ref FROM holdings)"


def path(source: Source) -> Path:
    return cache.folder(source) / "outcomes-2.sqlite"


def seen(source: Source) -> dict[str, str]:
    """Return the commit that was read for each ref."""
    return dict(_query(source, "SELECT ref, id FROM writers"))


def totals(source: Source, *, without: Collection[str]) -> Counts:
    sql = f"""SELECT name, tree, sum(successes), sum(failures) FROM counts
        WHERE ref NOT IN {_LISTED} GROUP BY name, tree"""
    rows = _query(source, sql, json.dumps(list(without)))
    return {(name, tree): Tally(won, lost) for name, tree, won, lost in rows}


def holdings(source: Source, names: Collection[str]) -> list[tuple[str, str, int]]:
    """Return each ref that holds a skill of these names, with the tree and when it reported."""
    sql = "SELECT ref, tree, reported FROM holdings JOIN writers USING (ref)"
    return _about(source, sql, names)


def reporters(source: Source) -> list[tuple[str, int]]:
    """Return each ref that has an inventory, with when it reported."""
    return _query(source, f"SELECT ref, reported FROM writers WHERE {_HAS_INVENTORY}")


def used_without_inventory(source: Source, names: Collection[str]) -> list[tuple[str, str]]:
    """Return each ref that has no inventory, with each tree of these names that it has used."""
    sql = f"SELECT ref, tree FROM (SELECT * FROM counts WHERE NOT {_HAS_INVENTORY})"
    return _about(source, sql, names)


def count_holding(source: Source, revisions: Collection[YankKey]) -> int:
    """Return how many refs hold any of these names and trees."""
    rows = _about(source, "SELECT ref, name, tree FROM holdings", {name for name, _ in revisions})
    return len({ref for ref, name, tree in rows if (name, tree) in revisions})


def loads(source: Source, names: Collection[str] | None) -> list[tuple[str, str, Loads]]:
    rows = _about(source, "SELECT ref, name, times, last FROM loads", names)
    return [(ref, name, Loads(times, last)) for ref, name, times, last in rows]


def refs_with(
    table: Literal["counts", "holdings"], source: Source, names: Collection[str] | None
) -> list[tuple[str, str]]:
    """Return each ref with the name of each skill of which it has counts, or which it holds."""
    return _about(source, f"SELECT DISTINCT ref, name FROM {table}", names)


def damage(source: Source) -> dict[str, str]:
    """Return, by ref, why a report could not be read."""
    return dict(_query(source, "SELECT ref, damage FROM writers WHERE damage IS NOT NULL"))


def store(source: Source, read: Mapping[str, tuple[str, Sheet]], gone: Collection[str]) -> None:
    """Save the commit and sheet of each ref in `read`, and forget the refs in `gone`."""
    path(source).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _opened(source) as db, db:
        for table in ("writers", "counts", "loads", "holdings"):
            db.executemany(f"DELETE FROM {table} WHERE ref = ?", [(r,) for r in (*read, *gone)])
        for ref, (id, sheet) in read.items():
            _insert(db, ref, id, sheet)


def _insert(db: sqlite3.Connection, ref: str, id: str, sheet: Sheet) -> None:
    report, now = sheet.report, int(time.time())
    # A date that is still to come would make a silent machine, or an unused skill, look current.
    reported = report and min(report.time, now)
    db.execute("INSERT INTO writers VALUES (?, ?, ?, ?)", (ref, id, reported, sheet.damage))
    counts = ((ref, *key, *tally) for key, tally in sheet.counts.items())
    db.executemany("INSERT INTO counts VALUES (?, ?, ?, ?, ?)", counts)
    if report:
        loaded = ((ref, name, one.times, min(one.last, now)) for name, one in report.loads.items())
        db.executemany("INSERT INTO loads VALUES (?, ?, ?, ?)", loaded)
        held = ((ref, *key) for key in report.inventory or ())
        db.executemany("INSERT INTO holdings VALUES (?, ?, ?)", held)


def _about(source: Source, sql: str, names: Collection[str] | None) -> list[Any]:
    """Run a query for the skills of these names, or with None for all."""
    if names is None:
        return _query(source, sql)
    return _query(source, f"{sql} WHERE name IN {_LISTED}", json.dumps(list(names)))


def _query(source: Source, sql: str, *values: object) -> list[Any]:
    if not path(source).exists():
        return []
    with _opened(source) as db:
        return db.execute(sql, values).fetchall()


@contextmanager
def _opened(source: Source) -> Iterator[sqlite3.Connection]:
    try:
        with cache.sealed(path(source)), closing(sqlite3.connect(path(source), timeout=60)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.executescript(_SCHEMA)
            yield db
    except sqlite3.DatabaseError as error:
        raise index.explain(error, str(cache.folder(source))) from error
