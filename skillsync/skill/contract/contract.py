"""`skill.toml`: how a skill is run, what it takes and gives, and what it remembers."""

import posixpath
from typing import Any, NamedTuple

from skillsync.skill import requirements
from skillsync.skill.contract import schema_json
from skillsync.skill.contract import series as contract_series
from skillsync.skill.contract.series import Series
from skillsync.skill.metadata import traits
from skillsync.skill.package import Package
from skillsync.skill.reference import Reference
from skillsync.support import formats, text, words
from skillsync.support.errors import BadSkill, Error
from skillsync.support.formats import Table

FILE = traits.CONTRACT_FILE
PYTHON = "{python}"
MOST_SECONDS = 24 * 3600
MOST_STEPS = 100
_INITIAL_SECONDS = 5
_KEYS = ("format", "entry", "tools", "steps", "input", "output", "timeout", "state")
_HINT = "Mend that file; `skillsync validate` checks it."


class Migration(NamedTuple):
    start: Series
    end: Series
    entry: tuple[str, ...]
    """Empty when the state carries over as it is."""


class State(NamedTuple):
    initial: Any
    schema: Any
    migrations: tuple[Migration, ...]

    def route(self, start: Series, end: Series) -> list[Migration] | None:
        """Return the fewest migrations that lead from one series to the other."""
        routes: dict[Series, list[Migration]] = {start: []}
        for one in sorted(self.migrations):
            if one.start in routes:
                route = [*routes[one.start], one]
                routes[one.end] = min(routes.get(one.end, route), route, key=len)
        return routes.get(end)


class Contract(NamedTuple):
    """A parsed skill.toml. A schema that is None allows anything."""

    entry: tuple[str, ...] = ()
    steps: tuple[Reference, ...] = ()
    tools: tuple[str, ...] = ()
    input: Any = None
    output: Any = None
    timeout: float | None = None
    state: State | None = None

    @property
    def runs(self) -> bool:
        return bool(self.entry or self.steps)


def read(files: Package, owner: str | None = None) -> Contract:
    """Parse and check skill.toml, naming `owner` in errors. Without one, the contract is empty."""
    if FILE not in files:
        return Contract()
    shown = f"{owner}: {FILE}" if owner else FILE
    try:
        content = _text(files, FILE)
    except ValueError as error:
        raise Error(f"{shown} cannot be read: {error}", _HINT) from None
    table = formats.parse(content, shown, _HINT, numbered=False, syntax="toml")
    table.warn_of_typos(_KEYS)
    found = Contract(
        _entry(table, files),
        _steps(table),
        table.strings("tools"),
        _schema(table, "input", files),
        _schema(table, "output", files),
        _timeout(table),
        _state(table.table("state"), files) if "state" in table.data else None,
    )
    if found.entry and found.steps:
        raise table.wrong("steps", "cannot stand beside `entry`; make the entry point a step")
    if found.state and not found.entry:
        raise table.wrong("state", "needs an `entry`; in a chain, each step keeps its own")
    return found


def is_timeout(seconds: object) -> bool:
    is_number = isinstance(seconds, (int, float)) and not isinstance(seconds, bool)
    return is_number and 0 < seconds <= MOST_SECONDS  # type: ignore[operator]


def _text(files: Package, path: str) -> str:
    if len(files[path].data) > traits.CONTRACT_BYTES:
        raise ValueError(f"it is over the limit of {traits.CONTRACT_BYTES >> 20} MiB")
    return text.decode(files[path].data)


def _entry(table: Table, files: Package) -> tuple[str, ...]:
    if isinstance(table.data.get("entry"), str):
        example = f'["{PYTHON}", "main.py"]'
        raise table.wrong("entry", f"must be a list such as {example}, since no shell splits it")
    entry = table.strings("entry")
    if "entry" not in table.data:
        return ()
    if not (entry and entry[0]) or any("\0" in word for word in entry):
        raise table.wrong("entry", "must start with a program, and hold no NUL character")
    program, path = entry[0], posixpath.normpath(entry[0])
    if path in files and files[path].executable:
        return (f"./{path}", *entry[1:])
    if path in files:
        raise table.wrong("entry", f"starts with {program}, which is not executable; `chmod +x` it")
    script = entry[1] if program == PYTHON and entry[1:] and entry[1].endswith(".py") else None
    for wanted in filter(None, (program if "/" in program else None, script)):
        if not wanted.startswith(("/", "-")):
            _own_file(table, "entry", wanted, files)
    return entry


def _own_file(table: Table, key: str, written: str, files: Package) -> str:
    path = posixpath.normpath(written)
    if path not in files:
        guess = words.did_you_mean(path, files).strip()
        raise table.wrong(
            key, f"names {written}, which the skill does not hold. {guess}".strip(". ")
        )
    return path


def _steps(table: Table) -> tuple[Reference, ...]:
    written = table.strings("steps")
    if "steps" in table.data and not 0 < len(written) <= MOST_STEPS:
        raise table.wrong("steps", f"must list from 1 to {MOST_STEPS} skills")
    try:
        parsed = map(requirements.parse, written)
        return tuple(Reference(one.name, None, one.folder, one.which) for one in parsed)
    except BadSkill as error:
        raise table.wrong("steps", f"is wrong: {error.message}") from None


def _schema(table: Table, key: str, files: Package) -> Any:
    found = table.data.get(key)
    if found is None:
        return None
    if not isinstance(found, (str, dict)):
        raise table.wrong(key, "must be a table, or the path of a JSON file in the skill")
    where = f"({found}) " if isinstance(found, str) else ""
    try:
        if isinstance(found, str):
            found = schema_json.loads(_text(files, _own_file(table, key, found, files)))
        schema_json.dumps(found)
    except ValueError as error:
        raise table.wrong(key, f"{where}is not JSON: {error}") from None
    from skillsync.skill.contract import schema

    if fault := schema.fault(found):
        raise table.wrong(key, f"{where}is not a usable JSON Schema: {fault}")
    return found


def _timeout(table: Table) -> float | None:
    seconds: float | None = table.data.get("timeout")
    if seconds is not None and not is_timeout(seconds):
        raise table.wrong("timeout", f"must be a number of seconds, up to {MOST_SECONDS:,}")
    return seconds


def _state(table: Table, files: Package) -> State:
    table.warn_of_typos(("initial", "schema", "migrations"))
    initial, shape = table.data.get("initial", {}), _schema(table, "schema", files)
    try:
        schema_json.dumps(initial)
    except ValueError as error:
        raise table.wrong("initial", f"is not JSON: {error}") from None
    if shape is not None:
        from skillsync.skill.contract import schema_timed

        try:
            wrong = schema_timed.violation(shape, initial, _INITIAL_SECONDS)
        except TimeoutError:
            wrong = f"checking it took over {_INITIAL_SECONDS} s"
        if wrong:
            raise table.wrong("initial", f"does not fit `state.schema`: {wrong}")
    migrations = tuple(_migration(one, files) for one in table.tables("migrations"))
    if len({one[:2] for one in migrations}) < len(migrations):
        raise table.wrong("migrations", "has two with the same `from` and `to`")
    return State(initial, shape, migrations)


def _migration(table: Table, files: Package) -> Migration:
    # A misspelt `entry` would otherwise stamp old state as new.
    table.refuse_typos(("from", "to", "entry"))

    def series(key: str) -> Series:
        written = table.data.get(key)
        found = contract_series.parse(str(written)) if isinstance(written, (str, int)) else None
        if found is None:
            raise table.wrong(key, 'must be a major version such as "2", or before 1.0 "0.3"')
        return found

    start, end = series("from"), series("to")
    if start >= end:
        raise table.wrong("to", "must be later than `from`")
    return Migration(start, end, _entry(table, files))
