"""The FTS5 tables of one registry, in a file of their own in its cache."""

import json
import math
import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skillsync.registry.search import terms
from skillsync.support.errors import CacheDamaged, Error

# Part of the file's name: raise it when the schema or `terms.of_skill` changes.
VERSION = 1

UNIT = 2**-24
"""Of a strength. Spelling a fraction as JSON and reading it back costs half as much as scoring."""

Field = Literal["heads", "bodies"]
Key = tuple[str, str | None]
"""A skill's name and tree."""

# With two tables, a long body does not dilute its skill's description, and a word that is in most
# bodies still tells descriptions apart. Before SQLite 3.43, a row leaves a contentless table only
# when given its text again, so `texts` keeps that, compressed.
_SCHEMA = (
    "CREATE TABLE skills (id INTEGER PRIMARY KEY, name TEXT NOT NULL, tree TEXT NOT NULL)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, text BLOB NOT NULL)",
    """CREATE VIRTUAL TABLE heads USING fts5(
        name, description, tags, content='', tokenize='porter ascii')""",
    "CREATE VIRTUAL TABLE bodies USING fts5(body, content='', tokenize='porter ascii')",
)
# A name or a tag is chosen to say what the skill is, so it counts as two mentions.
_BM25 = {"heads": "bm25(heads, 2.0, 1.0, 2.0)", "bodies": "bm25(bodies)"}
_K1, _B = 1.2, 0.75
"""BM25's constants, as FTS5 fixes them."""
_UNWRITABLE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_BUSY", "SQLITE_CANTOPEN")


class SkillText(NamedTuple):
    name: str
    description: str
    tags: str
    body: str


class SearchIndex:
    """The search index, for one thread at a time. Use it inside `reading` or `writing`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._guarded():
            self._db = sqlite3.connect(
                path, timeout=600, isolation_level=None, check_same_thread=False
            )
        self._file = _identity(path)

    def close(self) -> None:
        self._db.close()

    def is_current(self) -> bool:
        """Return False once the file has been deleted or replaced."""
        return _identity(self._path) == self._file

    @contextmanager
    def reading(self) -> Iterator[int]:
        """Begin a read, and yield a number that changes whenever another connection writes."""
        with self._guarded(), self._db:
            self._db.execute("PRAGMA cache_size = -16000")
            self._db.execute("BEGIN")
            yield self._db.execute("PRAGMA data_version").fetchone()[0]

    @contextmanager
    def writing(self) -> Iterator[int]:
        with self._guarded(), self._db:
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute("BEGIN IMMEDIATE")
            for statement in () if self._is_laid_out() else _SCHEMA:
                self._db.execute(statement)
            yield self._db.execute("PRAGMA data_version").fetchone()[0]

    def ids(self) -> dict[Key, int]:
        if not self._is_laid_out():
            return {}
        names, trees, ids = self._columns("SELECT name a, tree b, id c FROM skills", "abc")
        return dict(zip(zip(names, trees, strict=True), ids, strict=True))

    def add(self, key: Key, text: SkillText) -> int:
        id = self._db.execute("INSERT INTO skills VALUES (NULL, ?, ?)", key).lastrowid
        assert id is not None
        packed = zlib.compress(json.dumps(text).encode(), 1)
        self._db.execute("INSERT INTO texts VALUES (?, ?)", (id, packed))
        self._write(None, id, text)
        return id

    def remove(self, id: int) -> None:
        row = self._db.execute("SELECT text FROM texts WHERE id = ?", (id,)).fetchone()
        try:
            text = SkillText(*json.loads(zlib.decompress(row[0])))
        except (TypeError, zlib.error) as error:
            raise sqlite3.DatabaseError("a skill's text is unreadable") from error
        self._write("delete", id, text)
        for table in ("skills", "texts"):
            self._db.execute(f"DELETE FROM {table} WHERE id = ?", (id,))

    def compact(self) -> None:
        """Merge the pieces that a large write leaves, since a query looks in each of them."""
        for field in _BM25:
            self._db.execute(f"INSERT INTO {field} ({field}) VALUES ('optimize')")

    def count(self, field: Field, term: str) -> int:
        sql = f"SELECT count(*) FROM {field} WHERE {field} MATCH ?"
        return int(self._db.execute(sql, (_phrase(term),)).fetchone()[0])

    def holders(self, field: Field, term: str) -> list[int]:
        sql = f"SELECT rowid a FROM {field} WHERE {field} MATCH ?"
        return self._columns(sql, "a", _phrase(term))[0]

    def strengths(
        self, field: Field, term: str, found: int, total: int, among: Collection[int] | None = None
    ) -> tuple[list[int], list[int]]:
        """Return rising ids and BM25 without IDF for `term`, which `found` of `total` skills have.

        FTS5's IDF is next to nothing for a word in half of the skills, as most words of a small
        registry are, and it cannot be shared between registries. So it is divided out.
        """
        idf = math.log((total - found + 0.5) / (found + 0.5))
        strength = f"CAST({_BM25[field]} / ? AS INTEGER)"
        sql = f"SELECT rowid a, {strength} b FROM {field} WHERE {field} MATCH ?"
        if among is not None:
            # Without the plus, FTS5 starts afresh for each id, and counts the matches each time.
            sql += f" AND +rowid IN ({','.join(map(str, among))})"
        divisor = -UNIT * (idf if idf > 0 else 1e-6)
        ids, strengths = self._columns(f"{sql} ORDER BY rowid", "ab", divisor, _phrase(term))
        return ids, strengths

    def lengths(self, field: Field) -> dict[int, int]:
        """Return each skill's length in words, as FTS5 has counted it."""
        ids, sizes = self._columns(f"SELECT id a, hex(sz) b FROM {field}_docsize", "ab")
        return dict(zip(ids, map(_sum_of_varints, map(bytes.fromhex, sizes)), strict=True))

    def _columns(self, sql: str, names: str, *values: object) -> list[list[Any]]:
        """Return a query's columns, fetched as one row: each row costs a wait for the GIL."""
        gathered = ", ".join(f"json_group_array({name})" for name in names)
        # Without a LIMIT, SQLite merges the two queries, and bm25 cannot be used in an aggregate.
        row = self._db.execute(f"SELECT {gathered} FROM ({sql} LIMIT -1)", values).fetchone()
        return [json.loads(column) for column in row]

    def _write(self, command: str | None, id: int, text: SkillText) -> None:
        sql = "INSERT INTO heads (heads, rowid, name, description, tags) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(sql, (command, id, *text[:3]))
        sql = "INSERT INTO bodies (bodies, rowid, body) VALUES (?, ?, ?)"
        self._db.execute(sql, (command, id, text.body))

    def _is_laid_out(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall())

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if "no such module" in str(error):
                raise Error(
                    f"search needs FTS5, which this Python's SQLite {sqlite3.sqlite_version} lacks",
                    "Install skillsync with another build of Python, or use `skillsync list`.",
                ) from error
            if getattr(error, "sqlite_errorname", "").startswith(_UNWRITABLE):
                raise Error(
                    f"cannot write the search index in {self._path.parent}: {error}",
                    "Check the free space and permissions there.",
                ) from error
            raise CacheDamaged(str(self._path.parent), error) from error


def renormalised(strength: int, length: int, old_mean: float, new_mean: float) -> int:
    """Return a strength as it would be if the skills had another mean length.

    FTS5 does not give a term's frequency, so that is worked back from its formula for BM25.
    """
    old, new = (_K1 * (1 - _B + _B * length / mean) for mean in (old_mean, new_mean))
    value = strength * UNIT
    frequency = round(value * old / (_K1 + 1 - value))
    return int(frequency * (_K1 + 1) / (frequency + new) / UNIT)


def _sum_of_varints(data: bytes) -> int:
    total = value = 0
    for byte in data:
        value = (value << 7) | (byte & 0x7F)
        if byte < 0x80:
            total, value = total + value, 0
    return total


def _phrase(term: str) -> str:
    """Return a term in the syntax of an FTS5 query."""
    words = term.removesuffix(terms.PREFIX)
    return f'"{words}"' if words == term else f'"{words}" *'


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
