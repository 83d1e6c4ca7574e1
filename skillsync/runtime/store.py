"""Where skills' state is kept: one SQLite file in the data folder, a row a skill and key."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.registry import config
from skillsync.skill.contract import schema_json
from skillsync.support import clock, files, folders, locks
from skillsync.support.errors import Error, UsageError
from skillsync.support.formats import TooNew

FORMAT = 1
_KEY_BYTES = 1024
_WAIT_SECONDS = 60
_HINT = "Restore it from a backup, or move it aside to start every skill afresh."
_TABLE = """CREATE TABLE state (
    registry TEXT NOT NULL, origin TEXT NOT NULL, skill TEXT NOT NULL, key TEXT NOT NULL,
    version TEXT, updated TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (skill, key, registry, origin));
    CREATE INDEX by_registry ON state (registry)"""
# If both homes of a registry have a row, the later one is the one in use.
_MOVE = """DELETE FROM state AS a WHERE registry = :old AND EXISTS (SELECT 1 FROM state AS b
    WHERE (b.skill, b.key, b.registry, b.origin) = (a.skill, a.key, :new, a.origin)
    AND b.updated > a.updated)"""
_SLOT = "registry, origin, skill, key"


class Slot(NamedTuple):
    registry: str
    """The repository, the same by every transport."""
    origin: str
    """Where in it the skill was first published: namesakes differ in that, and a move keeps it."""
    skill: str
    """Its first name, so that a rename keeps the state, and older locks share it."""
    key: str


class SavedState(NamedTuple):
    slot: Slot
    version: str | None
    """Of the revision that wrote it."""
    value: Any
    updated: str = ""


def path() -> Path:
    return folders.data() / "state.sqlite"


def check_key(key: str) -> None:
    try:
        fits = isinstance(key, str) and "\0" not in key and 0 < len(key.encode()) <= _KEY_BYTES
    except UnicodeEncodeError:
        fits = False
    if not fits:
        raise UsageError(
            f"{key!r:.60} cannot be a key", f"Use text of 1 to {_KEY_BYTES:,} bytes, such as an id."
        )


@contextmanager
def holding(slots: Iterable[Slot]) -> Iterator[None]:
    """Lock the slots, always in one order, so that two chains cannot deadlock.

    The database is not locked while a skill runs, so other keys go on. The registry is no part
    of a lock's name, since it may move meanwhile.
    """
    with ExitStack() as stack:
        for skill, key in sorted({(slot.skill, slot.key) for slot in slots}):
            lock = locks.path_for(("state", skill, key))
            stack.enter_context(locks.holding(lock, f"the state of {skill}"))
        yield


def read(skill: str | None = None, key: str | None = None) -> list[SavedState]:
    rows = _select(f"{_SLOT}, version, value, updated", skill, key)
    return [_saved(Slot(*row[:4]), *row[4:]) for row in rows]


def load(slot: Slot) -> SavedState | None:
    """Return a slot's state, even if its registry has moved since the caller found the skill."""
    found, moved = read(slot.skill, slot.key), config.load().moved

    def home(registry: str) -> str:
        return moved[registry].repository if registry in moved else registry

    here = (one for one in found if home(one.slot.registry) == home(slot.registry))
    return next((one._replace(slot=slot) for one in here if one.slot.origin == slot.origin), None)


def slots(skill: str) -> list[Slot]:
    """Return a skill's slots without reading their values, so that a damaged one can be cleared."""
    return [Slot(*row) for row in _select(_SLOT, skill, None)]


def write(states: Iterable[SavedState]) -> None:
    """Save all the states or none. The caller holds their slots."""
    now = clock.now()
    rows = [(*one.slot, one.version, now, schema_json.dumps(one.value).decode()) for one in states]
    with _opened() as database, database:
        database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def delete(slot: Slot) -> None:
    with holding([slot]), _opened() as database, database:
        database.execute(f"DELETE FROM state WHERE ({_SLOT}) = (?, ?, ?, ?)", slot)


def follow_moves() -> None:
    """Apply registry moves now, since the config forgets a move once the old place is reused."""
    if os.path.lexists(path()):
        with _opened():
            pass


def _select(columns: str, skill: str | None, key: str | None) -> list[Any]:
    if not os.path.lexists(path()):
        return []
    given = {name: value for name, value in (("skill", skill), ("key", key)) if value is not None}
    where = " AND ".join(f"{name} = :{name}" for name in given) or "1"
    query = f"SELECT {columns} FROM state WHERE {where} ORDER BY skill, key, registry, origin"
    with _opened() as database:
        return database.execute(query, given).fetchall()


def _saved(slot: Slot, version: str | None, value: Any, updated: str) -> SavedState:
    try:
        return SavedState(slot, version, schema_json.loads(value), updated)
    except (ValueError, TypeError, AttributeError) as error:
        raise Error(
            f"the state of {slot.skill} for the key {slot.key!r} is damaged: {error}",
            f"Restore {path()} from a backup, "
            f"or run `skillsync state clear {slot.skill} --key KEY`.",
        ) from None


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """Open the database. A change is kept only if it is made inside `with database`."""
    file = path()
    if not os.path.lexists(file):
        _create(file)
    try:
        connection = sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level="IMMEDIATE")
        with closing(connection) as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA fullfsync = ON")  # only macOS needs it
            number = database.execute("PRAGMA user_version").fetchone()[0]
            if number > FORMAT:
                raise TooNew(
                    f"{file} is in format {number}, and this skillsync reads up to {FORMAT}",
                    "Please upgrade skillsync.",
                )
            if number < FORMAT:
                raise Error(f"{file} is damaged: it has no format number", _HINT)
            _follow_moves(database)
            yield database
    except sqlite3.OperationalError as error:
        hint = "Check the disk's space and the file's permissions, then try again."
        raise Error(f"{file} cannot be used: {error}", hint) from None
    except sqlite3.DatabaseError as error:
        raise Error(f"{file} is damaged: {error}", _HINT) from None


def _create(file: Path) -> None:
    """Create the private database aside and rename it, so that an empty file means damage."""
    with locks.holding(locks.path_for(file), str(file)):
        if os.path.lexists(file):
            return
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(f"{_TABLE}; PRAGMA user_version = {FORMAT}")
            content = database.serialize()
        draft = file.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        files.create(draft, content, 0o600, durable=True)
        draft.rename(file)


def _follow_moves(database: sqlite3.Connection) -> None:
    for old, new in config.load().moved.items():
        if database.execute("SELECT 1 FROM state WHERE registry = ?", (old,)).fetchone():
            homes = {"old": old, "new": new.repository}
            with database:
                database.execute(_MOVE, homes)
                database.execute(
                    "UPDATE OR REPLACE state SET registry = :new WHERE registry = :old", homes
                )
