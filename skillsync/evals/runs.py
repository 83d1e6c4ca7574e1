"""One run of a case, and how it is kept in the user's data folder beside its transcript."""

from pathlib import Path
from typing import NamedTuple

from skillsync.evals.project import Texts
from skillsync.support import events, files, folders, formats
from skillsync.support.errors import Error
from skillsync.support.formats import Table

TRANSCRIPT = "transcript.txt"
_RUN = "run.json"
_HINT = "The run is made again."


class Grade(NamedTuple):
    """A judge's decision on one prose check."""

    passed: bool
    reason: str


class Run(NamedTuple):
    eval_id: str
    """The eval that made it. One that is resumed keeps its id."""
    prompt: str
    error: str | None = None
    answer: str = ""
    loads: tuple[str, ...] | None = None
    actions: tuple[str, ...] = ()
    refusals: int = 0
    model: str | None = None
    tokens: int | None = None
    milliseconds: int = 0
    files: Texts | None = None
    """What the project held afterwards."""
    judged_as: str | None = None
    """A key for the judge and the checks that `grades` belong to."""
    grades: tuple[Grade, ...] = ()


def folder_of(name: str) -> Path:
    """Return the folder that holds all the runs of a skill."""
    return folders.data() / "evals" / name


def save(folder: Path, run: Run, transcript: str | None = None) -> None:
    """Store a run. Without a transcript, the stored one stays."""
    if transcript is not None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        files.replace(folder / TRANSCRIPT, transcript.encode(errors="replace"), durable=False)
    grades = [grade._asdict() for grade in run.grades]
    formats.write_json(folder / _RUN, run._asdict() | {"grades": grades}, durable=False)


def load(folder: Path) -> Run | None:
    """Return a stored run that ended without an error. A damaged one is warned of."""
    try:
        table = formats.read(folder / _RUN, _HINT)
        return _from_table(table) if table and table.get("error", str) is None else None
    except Error as error:
        events.warn(f"{error.message}. {_HINT}")
        return None


def _from_table(table: Table) -> Run:
    left = table.table("files")
    grades = table.tables("grades")
    return Run(
        eval_id=table.need("eval_id", str),
        prompt=table.need("prompt", str),
        answer=table.need("answer", str),
        loads=None if table.get("loads", list) is None else table.strings("loads"),
        actions=table.strings("actions"),
        refusals=table.need("refusals", int),
        model=table.get("model", str),
        tokens=table.get("tokens", int),
        milliseconds=table.need("milliseconds", int),
        files={path: left.get(path, str) for path in table.need("files", dict)},
        judged_as=table.get("judged_as", str),
        grades=tuple(Grade(one.need("passed", bool), one.need("reason", str)) for one in grades),
    )
