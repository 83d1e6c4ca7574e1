"""Every writer's counts as last fetched, in the cache."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.outcomes.sheet import Counts
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.read import index

_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS writers (ref TEXT PRIMARY KEY, id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS counts (
    ref TEXT, name TEXT, tree TEXT, successes INTEGER, failures INTEGER,
    PRIMARY KEY (ref, name, tree)) WITHOUT ROWID;
COMMIT;
"""


def path(source: Source) -> Path:
    return cache.folder(source) / "outcomes-1.sqlite"


def seen(source: Source) -> dict[str, str]:
    """Return the commit that was read for each ref."""
    if not path(source).exists():
        return {}
    with _opened(source) as db:
        return dict(db.execute("SELECT ref, id FROM writers"))


def totals(source: Source, *, without: Collection[str]) -> Counts:
    if not path(source).exists():
        return {}
    with _opened(source) as db:
        db.execute("CREATE TEMP TABLE own (ref TEXT PRIMARY KEY)")
        db.executemany("INSERT INTO own VALUES (?)", [(ref,) for ref in without])
        rows = db.execute(
            """SELECT name, tree, sum(successes), sum(failures) FROM counts
            WHERE ref NOT IN own GROUP BY name, tree"""
        )
        return {(name, tree): Tally(won, lost) for name, tree, won, lost in rows}


def store(source: Source, read: Mapping[str, tuple[str, Counts]], gone: Collection[str]) -> None:
    """Save the commit and counts of each ref in `read`, and forget the refs in `gone`."""
    path(source).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _opened(source) as db, db:
        for table in ("writers", "counts"):
            db.executemany(f"DELETE FROM {table} WHERE ref = ?", [(r,) for r in (*read, *gone)])
        for ref, (id, counts) in read.items():
            db.execute("INSERT INTO writers VALUES (?, ?)", (ref, id))
            rows = ((ref, *key, *tally) for key, tally in counts.items())
            db.executemany("INSERT INTO counts VALUES (?, ?, ?, ?, ?)", rows)


@contextmanager
def _opened(source: Source) -> Iterator[sqlite3.Connection]:
    try:
        with cache.sealed(path(source)), closing(sqlite3.connect(path(source), timeout=60)) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.executescript(_SCHEMA)
            yield db
    except sqlite3.DatabaseError as error:
        raise index.explain(error, str(cache.folder(source))) from error
