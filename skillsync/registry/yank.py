"""Withdrawing a revision, by listing it in `registry.toml`."""

from typing import Any, NamedTuple

import tomlkit

from skillsync.git import commits
from skillsync.git.forge import Review
from skillsync.registry import cache, policy, retract, which, write
from skillsync.registry.catalogue import Registry
from skillsync.registry.pool import Pool
from skillsync.registry.revision import Revision
from skillsync.registry.write import Change, Mode
from skillsync.skill.reference import Reference
from skillsync.support import clock, formats, text
from skillsync.support.errors import Error, UsageError


class Result(NamedTuple):
    registry: Registry
    revision: Revision
    changed: bool
    review: Review | None


@cache.self_mending
def yank(reference: Reference, reason: str | None, mode: Mode) -> Result:
    """With no `reason`, undo the yank."""
    if reference.which is None:
        raise UsageError(
            f"say which revision of {reference.name}",
            f"For example {reference.name}@r3; `skillsync log {reference.name}` lists them.",
        )
    author, pool = commits.identity(), Pool()
    registry, last = pool.find(reference, retract.writable(pool, reference))
    revision = which.exactly(registry, last, reference.which).revision
    if registry.index.at(""):
        raise Error(
            f"{registry.name} is itself one skill, so a {policy.FILE} would become part of it",
            f"Use `skillsync revert {revision.name}@rN` instead.",
        )
    changed = False

    def prepare() -> Change | None:
        nonlocal changed
        current = registry.policy()
        changed = ((revision.name, revision.tree) in current.yanks) == (reason is None)
        if not changed:
            return None
        document = tomlkit.parse(text.unix_lines(current.content))
        title = f"{revision.name} {revision.label}"
        if reason is None:
            _remove(document, revision)
        else:
            _add(document, revision, reason, author)
        message = f"Undo the yank of {title}\n" if reason is None else f"Yank {title}\n\n{reason}\n"
        return Change({}, message, {policy.FILE: tomlkit.dumps(document).encode(errors="replace")})

    review = write.commit(registry, prepare, mode).review
    return Result(registry, revision, changed, review)


def _add(document: Any, revision: Revision, reason: str, author: str) -> None:
    document.setdefault("format", formats.FORMAT)
    if "yanked" not in document:
        document["yanked"] = tomlkit.aot()
    entry = {"name": revision.name, "revision": revision.number, "tree": revision.tree}
    entry |= {"reason": reason, "by": author, "date": clock.now()}
    document["yanked"].append({key: value for key, value in entry.items() if value is not None})


def _remove(document: Any, revision: Revision) -> None:
    listed = document["yanked"]
    for position in reversed(range(len(listed))):
        if (listed[position]["name"], listed[position]["tree"]) == (revision.name, revision.tree):
            del listed[position]
    if not listed:
        del document["yanked"]
