"""The one path for every write to a registry: build the commit, then push it."""

import random
import time
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from skillsync.git import checkout, commits, transport
from skillsync.git.failures import PushRaced
from skillsync.git.source import Source
from skillsync.registry.catalogue import Registry
from skillsync.support.errors import Error

_PATIENCE_SECONDS = 300
_FUTILE_ATTEMPTS = 8


class Change(NamedTuple):
    trees: Mapping[str, str | None]
    """Whole folders to replace, or with None to remove."""
    message: str
    files: Mapping[str, bytes] = MappingProxyType({})


def commit(
    registry: Registry, prepare: Callable[[], Change | None], *, dry_run: bool = False
) -> str | None:
    """`prepare` judges the registry as it stands, and runs again whenever someone gets in first."""
    if registry.is_plain_folder:
        raise Error(
            f"{registry.source} is a plain folder, which keeps no history",
            "Make a registry of it with `skillsync init PATH --from FOLDER`.",
        )
    if dry_run:
        _rehearse(registry, prepare())
        return None
    checkout.mend(registry.mirror)
    deadline, attempt, futile, branch = time.monotonic() + _PATIENCE_SECONDS, 0, 0, None
    while change := prepare():
        branch = branch or branch_of(registry.source)
        parent = registry.tip
        made = commits.create(registry.mirror.path, _tree(registry, change), parent, change.message)
        try:
            checkout.push(registry.mirror, parent, made, branch)
        except PushRaced:
            attempt += 1
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
            registry.refresh()
            # A branch that refuses us without moving is stuck, not busy.
            futile = futile + 1 if registry.tip == parent else 0
            if futile >= _FUTILE_ATTEMPTS or time.monotonic() > deadline:
                raise
        else:
            registry.advance(parent, made)
            return made
    return None


def message(given: str | None, default: str) -> str:
    return f"{(given or '').strip() or default}\n"


def _tree(registry: Registry, change: Change) -> str:
    root = registry.objects.commit(registry.tip).tree if registry.tip else None
    return registry.objects.graft(root, change.trees, change.files)


def _rehearse(registry: Registry, change: Change | None) -> None:
    path = registry.source.path
    if change and (path is None or path.exists()):  # a dry run does not make the personal one
        branch = branch_of(registry.source)
        checkout.rehearse(registry.mirror, registry.tip, _tree(registry, change), branch)


def branch_of(source: Source) -> str:
    refs = transport.list_refs(source, "HEAD", "refs/heads/*")
    if not source.branch:
        if source.path and refs.head is None and "HEAD" in refs.ids:
            raise Error(
                f"{source.location} has a detached HEAD, so there is no branch to write to",
                f"Check out a branch there, or name one, as in {source.location}#main.",
            )
        return refs.default_branch(source) or transport.first_branch(source)
    if refs.branches and source.branch not in refs.branches:
        raise Error(
            f"{source.branch} is not a branch of {source.location}, so it cannot be written to",
            "Add the registry with a branch's name, or with none.",
        )
    return source.branch
