"""The record of a result: a commit of one small file, on a ref that no clone or install fetches."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from skillsync.git import side_refs
from skillsync.git.objects import Objects
from skillsync.registry.evals import result
from skillsync.registry.evals.result import FILE, MAX_BYTES, EvalResult
from skillsync.support import events, formats, ref_names
from skillsync.support.errors import Error

Records = Mapping[str, str]
"""The text on each ref, which is empty if the file is missing or too large."""

_REF = re.compile(rf"{ref_names.EVAL_REFS}([^/]+)/([0-9a-f]{{40}})/([^/]+)/[0-9a-f]{{16}}")
_HINT = "An owner of the registry can delete that ref with Git."


class Subject(NamedTuple):
    name: str
    tree: str
    email: str


def subject(ref: str) -> Subject:
    """Return whose result a ref is for, and of what. All is empty if the ref is not well formed."""
    found = _REF.fullmatch(ref)
    name, tree, runner = found.groups() if found else ("", "", "")
    return Subject(name, tree, ref_names.to_email(runner))


def parse(ref: str, content: str) -> EvalResult:
    if not content:
        raise Error(f"{ref} holds no readable {FILE} of at most {MAX_BYTES >> 10} KiB", _HINT)
    table = formats.parse(content, f"{FILE} in {ref}", _HINT, numbered=True, syntax="json")
    found = result.from_table(table)
    if found.ref != ref:
        raise Error(f"{FILE} in {ref} is of another skill, runner or set-up than its ref", _HINT)
    return found


def parse_all(records: Records) -> list[EvalResult]:
    """Return the results in some records. A damaged one is warned of."""
    found = []
    for ref, content in records.items():
        try:
            found.append(parse(ref, content))
        except Error as error:
            events.warn(f"the result of an eval was skipped: {error}")
    return found


def as_text(content: side_refs.Content) -> str:
    return (content.data or b"").decode(errors="replace")


def check_commit(objects: Objects, ref: str, id: str) -> None:
    """Raise unless a record that is being pushed is well formed, and brings nothing else along."""
    commit = objects.commit(id) if objects.peel(id)[1:] == ("commit", id) else None
    is_small = commit and not commit.parents and objects.size(id) <= MAX_BYTES
    if not (commit and is_small and len(objects.children(commit.tree)) == 1):
        raise Error(f"the result of an eval is a small commit of {FILE} alone, with no parent")
    parse(ref, as_text(side_refs.content(objects, id, FILE, MAX_BYTES)))
