"""A registry's records of evals: fetching them into the cache, reading that, and pushing one."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from skillsync.git import side_refs
from skillsync.git.failures import RuleRefused
from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.evals import records
from skillsync.registry.evals.records import Records
from skillsync.registry.evals.result import FILE, MAX_BYTES, EvalResult
from skillsync.support import formats, ref_names
from skillsync.support.errors import DamagedFile


class _Fetched(NamedTuple):
    name: str
    commit: str
    """Empty for what came through a team server."""
    content: str


def fetch(source: Source, names: Collection[str] | None, proposal: str | None = None) -> None:
    """Bring the records of these names, or with None of all, into the cache.

    A team server tells a restricted reader of unpublished content only for a `proposal` of theirs.
    """
    with cache.locked(_path(source)):  # or an older listing could undo what `remember` stores
        old = _stored(source)
        if source.server:
            from skillsync.registry.remote import evals

            told = evals.read(source, names or (), proposal)
            new = {ref: _entry(ref, "", content) for ref, content in told.items()}
        else:
            new = _from_git(source, names, old)
        others = {ref: one for ref, one in old.items() if not _is_among(one.name, names)}
        if others | new != old:
            formats.write_cache(_path(source), {"refs": others | new})


def read(source: Source, names: Collection[str]) -> Records:
    """Return the records of these names as last fetched."""
    return {ref: one.content for ref, one in _stored(source).items() if one.name in names}


def push(source: Source, result: EvalResult) -> None:
    """Write a result to its ref with Git, in place of any earlier one."""
    ref = result.ref
    old = side_refs.listed(source, ref).get(ref)
    update = side_refs.Update(old, result.render().encode(), result.run_by)
    try:
        commit = side_refs.replace(source, FILE, {ref: update})[ref]
    except RuleRefused as refusal:
        raise RuleRefused(
            refusal.message,
            f"The host must accept your refs under {ref_names.EVAL_REFS}, which may need a newer "
            "skillsync for its guard. Ask the registry's owners.",
        ) from None
    remember(source, result, commit)


def remember(source: Source, result: EvalResult, commit: str = "") -> None:
    """Put a result that has just been shared into the cache."""
    with cache.locked(_path(source)):
        stored = {**_stored(source), result.ref: _entry(result.ref, commit, result.render())}
        formats.write_cache(_path(source), {"refs": stored})


def _from_git(
    source: Source, names: Collection[str] | None, old: Mapping[str, _Fetched]
) -> dict[str, _Fetched]:
    """List the refs, and fetch those that have changed."""
    listed = side_refs.listed(source, ref_names.EVAL_REFS).items()
    refs = {ref: id for ref, id in listed if _is_among(records.subject(ref).name, names)}
    known = {one.commit: one.content for one in old.values()}
    if lacking := set(refs.values()) - known.keys():
        found = side_refs.read(source, lacking, FILE, MAX_BYTES)
        known |= {id: records.as_text(content) for id, content in found.items()}
    return {ref: _entry(ref, id, known[id]) for ref, id in refs.items()}


def _entry(ref: str, commit: str, content: str) -> _Fetched:
    return _Fetched(records.subject(ref).name, commit, content)


def _is_among(name: str, names: Collection[str] | None) -> bool:
    return names is None or name in names


def _stored(source: Source) -> Mapping[str, _Fetched]:
    with suppress(DamagedFile, FileNotFoundError, TypeError):  # it is fetched again
        found = _path(source).stat()
        return _load(_path(source), (found.st_ino, found.st_size, found.st_ctime_ns))
    return {}


@lru_cache(maxsize=4)
def _load(path: Path, version: object) -> Mapping[str, _Fetched]:
    table = formats.read(path, "")
    refs = table.table("refs") if table else None
    return {ref: _Fetched(*refs.strings(ref)) for ref in refs.data} if refs else {}


def _path(source: Source) -> Path:
    return cache.folder(source) / "evals.json"
