"""The SQLite index of one branch's history. It lives in the cache and is rebuilt at will."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skillsync.registry.revision import NEVER_RENAMED, Naming, Revision
from skillsync.skill import reference
from skillsync.skill.metadata import traits
from skillsync.support.errors import CacheDamaged, Error, Failure, UsageError

# Part of the file's name: raise it when the schema or the reading of history changes.
VERSION = 8

_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS commits (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, landed INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS requests (
    key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, commit_id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS revisions (
    name TEXT NOT NULL, path TEXT NOT NULL, tree TEXT, description TEXT NOT NULL, version TEXT,
    problem TEXT, number INTEGER, commit_id TEXT, authors TEXT NOT NULL, time INTEGER,
    message TEXT NOT NULL, id INTEGER PRIMARY KEY, previous INTEGER, position INTEGER NOT NULL,
    landed INTEGER, pushed_by TEXT,
    traits TEXT, naming TEXT, targets TEXT, is_inner INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS revisions_by_name ON revisions (name);
CREATE INDEX IF NOT EXISTS endings ON revisions (is_inner) WHERE tree IS NULL;
CREATE TABLE IF NOT EXISTS places (
    path TEXT PRIMARY KEY, revision INTEGER NOT NULL, targets TEXT, is_inner INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS linked_places ON places (targets) WHERE targets IS NOT NULL;
CREATE TABLE IF NOT EXISTS former_places (
    path TEXT PRIMARY KEY, revision INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS arrivals (
    revision INTEGER NOT NULL, path TEXT NOT NULL, commit_id TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS arrivals_by_revision ON arrivals (revision);
CREATE INDEX IF NOT EXISTS places_by_revision ON places (revision);
CREATE TABLE IF NOT EXISTS requirements (
    required TEXT, name TEXT, PRIMARY KEY (required, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS touched (position INTEGER NOT NULL, folder TEXT NOT NULL, skill TEXT);
COMMIT;
"""
_PLACED = """SELECT r.*, p.targets, p.is_inner, p.path
    FROM places p JOIN revisions r ON r.id = p.revision"""
_TABLES = (
    *("commits", "requests", "revisions", "places"),
    *("former_places", "arrivals", "requirements", "touched"),
)


class Index:
    """`revisions` chain back through `previous`; `places` says which are current, and where.

    Inner skills are kept apart from the others, so that an example never stands in for a skill.
    """

    def __init__(self, path: Path | None) -> None:
        self._folder = str(path.parent) if path else "memory"
        with self._guarded():
            self._db = sqlite3.connect(
                path or ":memory:", timeout=600, isolation_level=None, check_same_thread=False
            )
            # The connection is in a cycle with its own statements, and would stay open.
            weakref.finalize(self, self._db.close).atexit = False
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.executescript(_SCHEMA)

    def copy(self) -> "Index":
        """Return a copy in memory, which no later commit changes."""
        copy = Index(None)
        self.copy_into(copy)
        return copy

    def copy_into(self, other: "Index") -> None:
        with self._guarded():
            self._db.backup(other._db)

    def touched(self) -> dict[int, list[tuple[str, str | None]]]:
        """Return, by position, the folders and skills of the commits that touched several."""
        found: dict[int, list[tuple[str, str | None]]] = {}
        for position, folder, skill in self._query("SELECT * FROM touched ORDER BY rowid"):
            found.setdefault(position, []).append((folder, skill))
        return found

    def tip(self) -> tuple[int, str | None]:
        rows = self._query("SELECT position, id FROM commits ORDER BY position DESC LIMIT 1")
        return rows[0] if rows else (0, None)

    def position(self, commit: str) -> int | None:
        rows = self._query("SELECT position FROM commits WHERE id = ?", commit)
        return rows[0][0] if rows else None

    def last_landing(self) -> int:
        """Return when the newest commit reached the branch, or 0 if there is none."""
        rows = self._query("SELECT landed FROM commits ORDER BY position DESC LIMIT 1")
        return rows[0][0] if rows else 0

    def first_landing_after(self, time: int) -> int | None:
        """Return when the first revision reached the branch, of those that did after `time`."""
        sql = "SELECT landed FROM revisions WHERE landed > ? ORDER BY landed LIMIT 1"
        rows = self._query(sql, time)
        return rows[0][0] if rows else None

    def commits(self) -> list[str]:
        """Return the branch's first-parent commits, oldest first."""
        return [id for (id,) in self._query("SELECT id FROM commits ORDER BY position")]

    def requests(self) -> list[tuple[str, str, str]]:
        """Return the key, fingerprint and commit of every publish request."""
        return self._query("SELECT key, fingerprint, commit_id FROM requests")

    def request(self, key: str) -> tuple[str, str] | None:
        rows = self._query("SELECT fingerprint, commit_id FROM requests WHERE key = ?", key)
        return rows[0] if rows else None

    def placed(self, name: str | None = None, *, inner: bool = False) -> list[Revision]:
        """Return the current skills, one for each place, oldest first."""
        named, values = ("r.name = ? AND", [name]) if name else ("", [])
        sql = f"{_PLACED} WHERE {named} p.is_inner = ? ORDER BY r.id, p.path != r.path, p.path"
        return [_placed(row) for row in self._query(sql, *values, inner)]

    def at(self, path: str) -> Revision | None:
        rows = self._query(f"{_PLACED} WHERE p.path = ?", path)
        return _placed(rows[0]) if rows else None

    def linked(self) -> dict[str, tuple[str, ...]]:
        """Return the targets of each place whose skill has symlinks out of its folder."""
        rows = self._query("SELECT path, targets FROM places WHERE targets IS NOT NULL")
        return {path: _targets(targets) for path, targets in rows}

    def last_at(self, path: str) -> Revision | None:
        """Return the revision that was at a path when its skill left it."""
        sql = "SELECT r.* FROM former_places p JOIN revisions r ON r.id = p.revision"
        rows = self._query(f"{sql} WHERE p.path = ?", path)
        return _revision(rows[0]) if rows else None

    def former_places(self) -> list[str]:
        return [path for (path,) in self._query("SELECT path FROM former_places")]

    def arrivals(self, revision: Revision) -> list[tuple[str, str]]:
        """Return each path that a revision was moved or copied to unchanged, with that commit."""
        sql = "SELECT path, commit_id FROM arrivals WHERE revision = ? ORDER BY rowid"
        return self._query(sql, revision.id)

    def places_under(self, folder: str) -> list[str]:
        # "0" is the character after "/".
        span = (f"{folder}/", f"{folder}0") if folder else ("\x01", "\U0010ffff")
        rows = self._query("SELECT path FROM places WHERE path >= ? AND path < ?", *span)
        return [path for (path,) in rows]

    def revisions(
        self, name: str | None = None, most: int = -1, *, inner: bool = False
    ) -> list[Revision]:
        """Return the entries of a name, or else of all the outer or inner skills, newest first."""
        column, value = ("name", name) if name else ("is_inner", inner)
        sql = f"SELECT * FROM revisions WHERE {column} = ? ORDER BY id DESC LIMIT ?"
        return [_revision(row) for row in self._query(sql, value, most)]

    def unpublished(self, name: str | None = None, *, inner: bool = False) -> list[Revision]:
        """Return the last entry of each skill that is still unpublished, newest first."""
        named, values = ("name = ? AND", [name]) if name is not None else ("", [])
        sql = f"""SELECT * FROM revisions r WHERE {named} tree IS NULL AND is_inner = ? AND NOT
            EXISTS (SELECT 1 FROM revisions WHERE name = r.name AND previous = r.id)
            ORDER BY id DESC"""
        return [_revision(row) for row in self._query(sql, *values, inner)]

    def history(self, last: Revision) -> list[Revision]:
        """Return `last` and what came before it, newest first."""
        return trace_back(last, self.revisions(last.name))

    def whereabouts(self) -> list[tuple[str, str, str | None]]:
        """Return the name, path and tree of every revision, at each place that it has had."""
        moved = "SELECT name, p.path, tree FROM {} p JOIN revisions r ON r.id = p.revision"
        parts = (moved.format("places"), moved.format("former_places"))
        return self._query(" UNION ALL ".join(("SELECT name, path, tree FROM revisions", *parts)))

    def requiring(self, name: str) -> list[str]:
        """Return the names of the skills that have required this one in any revision."""
        rows = self._query("SELECT name FROM requirements WHERE required = ?", name)
        return [dependent for (dependent,) in rows]

    def previous_tree(self, revision: Revision) -> str | None:
        rows = self._query("SELECT tree FROM revisions WHERE id = ?", revision.previous)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surround changes that are made all or not at all. One inside another is part of it."""
        if self._db.in_transaction:
            yield
            return
        self._query("BEGIN IMMEDIATE")
        with self._guarded(), self._db:
            yield

    def clear(self) -> None:
        for table in _TABLES:
            self._db.execute(f"DELETE FROM {table}")

    def add_commit(self, position: int, commit: str, landed: int = 0) -> None:
        self._db.execute("INSERT INTO commits VALUES (?, ?, ?)", (position, commit, landed))

    def add_request(self, key: str, fingerprint: str, commit: str) -> None:
        sql = "INSERT OR IGNORE INTO requests VALUES (?, ?, ?)"
        self._db.execute(sql, (key, fingerprint, commit))

    def add_touched(self, position: int, touched: Iterable[tuple[str, str | None]]) -> None:
        rows = ((position, folder, skill) for folder, skill in touched)
        self._db.executemany("INSERT INTO touched VALUES (?, ?, ?)", rows)

    def add_arrival(self, id: int, path: str, commit: str) -> None:
        self._db.execute("INSERT INTO arrivals VALUES (?, ?, ?)", (id, path, commit))

    def add_revision(self, revision: Revision, id: int | None = None) -> int:
        row: tuple[object, ...] = revision[:8]
        row += ("\n".join(revision.authors), revision.time, revision.message)
        row += (id, revision.previous, revision.position, revision.landed, revision.pushed_by)
        row += (revision.traits.dump(), _dump_naming(revision.naming), *_place(revision))
        added = self._db.execute(f"INSERT INTO revisions VALUES (?{', ?' * (len(row) - 1)})", row)
        for written in revision.traits.requires:
            with suppress(UsageError):  # such a requirement installs nothing
                sql = "INSERT OR IGNORE INTO requirements VALUES (?, ?)"
                self._db.execute(sql, (reference.parse(written).name, revision.name))
        assert added.lastrowid is not None
        return added.lastrowid

    def set_naming(self, id: int, naming: Naming) -> None:
        self._db.execute("UPDATE revisions SET naming = ? WHERE id = ?", (_dump_naming(naming), id))

    def remove_revision(self, id: int) -> None:
        self._db.execute("DELETE FROM revisions WHERE id = ?", (id,))

    def place(self, skill: Revision, id: int) -> None:
        """Record that the revision `id` is now at `skill.path`."""
        sql = "INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?)"
        self._db.execute(sql, (skill.path, id, *_place(skill)))

    def vacate(self, skill: Revision) -> None:
        self._db.execute("DELETE FROM places WHERE path = ?", (skill.location,))
        sql = "INSERT OR REPLACE INTO former_places VALUES (?, ?)"
        self._db.execute(sql, (skill.location, skill.id))

    def set_inner(self, path: str, inner: bool) -> None:
        self._db.execute("UPDATE places SET is_inner = ? WHERE path = ?", (inner, path))

    def _query(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise explain(error, self._folder) from error

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise explain(error, self._folder) from error


def trace_back(last: Revision, revisions: Iterable[Revision]) -> list[Revision]:
    """Return `last`, then each `previous` for as long as it is among `revisions`."""
    known = {revision.id: revision for revision in revisions}
    chain = [last]
    while (previous := chain[-1].previous) in known and len(chain) <= len(known):
        chain.append(known[previous])
    return chain


def explain(error: sqlite3.DatabaseError, folder: str) -> Failure:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_BUSY")):
        return Error(
            f"cannot write the index in {folder}: {error}",
            "Check the free space and permissions there.",
        )
    return CacheDamaged(folder, error)


def _revision(row: Any, locations: tuple[str, ...] = ()) -> Revision:
    authors = tuple(row[8].split("\n")) if row[8] else ()
    rest = (traits.load(row[-4]), _naming(row[-3]), _targets(row[-2]), bool(row[-1]), locations)
    return Revision._make((*row[:8], authors, *row[9:-4], *rest))


def _placed(row: Any) -> Revision:
    """Return a revision with the targets and nesting of its place, which twins need not share."""
    return _revision(row[:-5] + row[-3:-1], (row[-1],))


def _place(skill: Revision) -> tuple[str | None, bool]:
    return json.dumps(skill.targets) if skill.targets else None, skill.inner


def _dump_naming(naming: Naming) -> str | None:
    return json.dumps(naming) if any(naming) else None


def _naming(stored: str | None) -> Naming:
    if stored is None:
        return NEVER_RENAMED
    former, *rest = json.loads(stored)
    return Naming(tuple(former), *rest)


def _targets(stored: str | None) -> tuple[str, ...]:
    return tuple(json.loads(stored)) if stored else ()
