"""The record of a rejected proposal: who rejected it, when and why.

Each is a commit of one file, on a ref that no clone or install fetches. Its parent is the proposal,
which keeps the work within its author's reach. Work that may hold a credential is not kept.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from skillsync.git import commits, forge, side_refs, transport
from skillsync.git.failures import RuleRefused
from skillsync.git.objects import Objects
from skillsync.registry.read.registry import Registry
from skillsync.support import events, formats, ref_names, text
from skillsync.support.errors import Error, RemoteError
from skillsync.support.formats import Table
from skillsync.support.person import Person

FILE = "rejection.json"
_MOST_BYTES = 1 << 20
_REF = re.compile(rf"{ref_names.REJECTED_REFS}(?P<id>.+)/(?P<commit>[0-9a-f]{{40}})")
_HINT = "An owner of the registry can delete that ref with Git."


class Rejection(NamedTuple):
    id: str
    commit: str
    """The proposal's last commit."""
    author: str
    date: str
    message: str
    skills: tuple[str, ...]
    rejected_by: str
    rejected_at: str
    reason: str | None
    kept: bool
    """Whether the registry still holds the proposal's commits."""

    @property
    def ref(self) -> str:
        return f"{ref_names.REJECTED_REFS}{self.id}/{self.commit}"

    @property
    def sentence(self) -> str:
        """Who rejected it, when and why, on one line."""
        name, email = Person.parse(self.rejected_by)
        why = f": {' '.join(self.reason.split())}" if self.reason else ", with no reason given"
        return f"rejected by {name or email} on {self.rejected_at[:10]}{why}"

    def as_json(self, registry: str) -> dict[str, Any]:
        place = {"registry": registry, "branch": ref_names.PROPOSALS + self.id}
        return self._asdict() | place | {"state": "rejected"}


def subject(ref: str) -> tuple[str, str] | None:
    """Return the id and the commit of the proposal that a ref is the rejection of."""
    found = _REF.fullmatch(ref)
    return (found["id"], found["commit"]) if found else None


def create(registry: Registry, rejection: Rejection) -> str:
    """Make the record's commit in the cache, and return its id."""
    fields = {k: v for k, v in rejection._asdict().items() if k not in ("id", "commit")}
    data = json.dumps({"format": formats.FORMAT, **fields}, indent=2, ensure_ascii=False) + "\n"
    content = data.encode(errors="replace")
    if len(content) > _MOST_BYTES:
        raise Error("the record of the rejection would be too large", "Give a shorter reason.")
    tree = registry.objects.graft(None, {}, {FILE: content})
    message = f"Reject proposal {rejection.id}\n\n{rejection.reason or ''}".strip() + "\n"
    parent = rejection.commit if rejection.kept else None
    return commits.create(registry.mirror.path, tree, [parent], message)


def push(registry: Registry, rejection: Rejection, record: str) -> None:
    """Store the commit `record` and delete the proposal's branch, unless that has moved."""
    mirror, branch = registry.mirror, ref_names.PROPOSALS + rejection.id
    storing, ref = f"+{record}:{rejection.ref}", f"refs/heads/{branch}"
    lease = f"--force-with-lease={ref}:{rejection.commit}"
    try:
        mirror.push_refs([storing, f":{ref}"], "--atomic", lease)
    except RuleRefused as refusal:
        raise RuleRefused(
            refusal.message,
            f"The proposal stays open. The host must accept refs under {ref_names.REJECTED_REFS}, "
            "which may need a newer skillsync for its guard. Deleting the branch with Git also "
            "closes a proposal, but keeps neither the reason nor the work.",
        ) from None
    except RemoteError as error:
        if "does not support --atomic" not in error.message:
            raise
        mirror.push_refs([storing])  # first, so that the work is never without a ref
        forge.delete_branch(mirror, branch, rejection.commit)


def listed(registry: Registry) -> dict[str, str]:
    """Ask the registry for the commit of each record, by its ref."""
    if not registry.has_history:
        return {}
    ids = transport.list_refs(registry.source, f"{ref_names.REJECTED_REFS}*").ids
    return {ref: id for ref, id in ids.items() if subject(ref)}


def fetch(registry: Registry, refs: Mapping[str, str]) -> list[Rejection]:
    """Read records without the work that they keep, oldest first. A damaged one is warned of."""
    contents = side_refs.read(registry.source, refs.values(), FILE, _MOST_BYTES) if refs else {}
    found = []
    for ref, id in refs.items():
        try:
            found.append(_parse(ref, contents[id].data))
        except Error as error:
            events.warn(str(error))
    return sorted(found, key=lambda one: one.rejected_at)


def in_commit(objects: Objects, ref: str, record: str) -> Rejection:
    """Read a record that is being pushed, and raise unless its commit is as its file says."""
    if objects.peel(record)[1:] != ("commit", record):
        raise Error("the record of a rejection must be a commit")
    commit = objects.commit(record)
    found = _parse(ref, side_refs.content(objects, record, FILE, _MOST_BYTES).data)
    parents = (found.commit,) if found.kept else ()
    if commit.parents != parents or len(objects.children(commit.tree)) != 1:
        raise Error(f"the record of a rejection holds only {FILE}, with the proposal as its parent")
    return found


def _parse(ref: str, data: bytes | None) -> Rejection:
    named = subject(ref)
    if named is None or data is None:
        raise Error(f"{ref} is not the record of a rejection", _HINT)
    content = text.decode_leniently(data)
    table = formats.parse(content, f"{FILE} in {ref}", _HINT, numbered=True, syntax="json")
    return from_table(*named, table)


def from_table(id: str, commit: str, table: Table) -> Rejection:
    return Rejection(
        id=id,
        commit=commit,
        author=table.need("author", str),
        date=table.need("date", str),
        message=table.need("message", str),
        skills=table.strings("skills"),
        rejected_by=table.need("rejected_by", str),
        rejected_at=table.need("rejected_at", str),
        reason=table.get("reason", str),
        kept=table.need("kept", bool),
    )
