"""Checking what publishing and installing depend on, without changing any of it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from skillsync.git import commits, local
from skillsync.git.source import Source
from skillsync.registry import cache, config, identity
from skillsync.registry.outcomes import fleet
from skillsync.registry.read.pool import Pool
from skillsync.skill.checks import loading
from skillsync.support import folders, words
from skillsync.support.errors import Error, Failure
from skillsync.workspace.commands import agent_view, status
from skillsync.workspace.commands.copy_status import CopyStatus
from skillsync.workspace.disk import git_files
from skillsync.workspace.state import manifest, pools, source_checks, targets
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState

_OLDEST_GIT = (2, 31)


class Check(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    hint: str = ""


def examine(workspace: Workspace) -> Iterator[Check]:
    yield _check("git", _git)
    yield _check("identity", _identity)
    yield _check("signing", commits.try_signing)
    for name, folder in (("data", folders.data()), ("cache", folders.cache())):
        yield _check(f"{name} folder", partial(_writable, folder))
    try:
        wanted = manifest.load(workspace.manifest)
        pool = pools.for_manifest(wanted)
        chosen = targets.in_use(workspace, wanted.targets)
    except Error as error:
        yield Check("settings", "failed", error.message, error.hint)
        return
    for source in pool.known():
        yield _check(f"registry {pool.name_of(source)}", partial(_registry, pool, source))
    for target in chosen:
        yield _check(f"target {target.name}", partial(_target, workspace, target))
    if wanted.exists:
        shadowed: list[CopyStatus] = []
        yield _check("skills", partial(_copies, workspace, shadowed))
        yield from map(_shadowing, shadowed)
    # A target that cannot be read has failed its own check.
    readable = [one for one in chosen if os.access(one.path, os.R_OK)]
    yield from _ignore_files(readable)
    yield from _loading(readable)


def _check(name: str, probe: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", probe())
    except Failure as error:
        return Check(name, "failed", error.message, error.hint)
    except OSError as error:
        return Check(name, "failed", f"{error.filename}: {error.strerror}", "Mend that path.")


def _git() -> str:
    version = local.version()
    spelled = ".".join(map(str, version))
    if version < _OLDEST_GIT:
        raise Error(f"Git {spelled} is too old", "Install Git 2.31 or later.")
    return f"version {spelled}"


def _identity() -> str:
    """Return who Git says the user is. Someone who uses only team servers needs no such name."""
    sources = config.load().registries.values()
    if sources and all(source.server for source in sources):
        return "given by your token"
    return commits.identity()


def _writable(folder: Path) -> str:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Error(f"{nearest} is not a folder that you can write to", "Check its permissions.")
    return str(folder)


@cache.self_mending
def _registry(pool: Pool, source: Source) -> str:
    registry = pool.open(source)
    fleet.size(source)  # a wrong `machines` would cost every daemon its pace
    if stale := registry.staleness():
        raise stale
    who = f", as {identity.person_for(registry.source)}" if registry.source.server else ""
    return f"{registry.source.as_reached} can be read{who}"


def _target(workspace: Workspace, target: Target) -> str:
    allowed = str(target.path) in config.load().allowed_targets
    if targets.outside(workspace, [target]) and not allowed:
        raise Error(
            f"{target.path} is outside the workspace",
            f"To allow that, run `skillsync install --target {target.path}`.",
        )
    return _writable(target.path)


def _copies(workspace: Workspace, shadowed: list[CopyStatus]) -> str:
    """Check the copies against the lock, and add those that are shadowed to `shadowed`."""
    found = status.status(workspace)
    shadowed += [copy for copy in found.copies if copy.shadows]
    refused = [copy.pin for copy in found.copies if copy.pin and copy.not_allowed]
    if refused:
        raise source_checks.refusals(WorkspaceState(workspace), refused)[0]
    if not found.is_as_locked:
        raise Error("some differ from the manifest or the lock", "See `skillsync status`.")
    number = words.count(len({copy.step.name for copy in found.copies}), "skill")
    but = {f"{c.step.name} is {c.condition}" for c in found.copies if c.is_left_out}
    but |= {f"{copy.step.name} is ahead of the lock" for copy in found.copies if copy.ahead}
    return f"{number}, intact; {words.some(sorted(but))}" if but else f"{number}, as locked"


def _shadowing(copy: CopyStatus) -> Check:
    hint = "Rename or remove the other skill."
    if all(shadow.pin for shadow in copy.shadows):
        hint = (
            "Run `skillsync install` here, and a copy of your own makes way unless it is being "
            "edited. One in another workspace of this repository needs the same revision."
        )
    detail = f"{copy.step.path} is shadowed: {'; '.join(copy.agent_notes)}"
    return Check("shadowing", "failed", detail, hint)


def _ignore_files(chosen: list[Target]) -> Iterator[Check]:
    for target in chosen:
        if "pi" in target.readers and git_files.hides_copies(target.path):
            file = target.path / ".ignore"
            hint = f"Run `skillsync sync`, or add the line `{git_files.SHOW_ALL}` to {file}."
            yield Check("agents", "warning", f"{git_files.HIDDEN}, as Git ignores them", hint)


def _loading(chosen: list[Target]) -> Iterator[Check]:
    """Yield a warning for the skills that an agent will miss, unmanaged ones too."""
    seen = agent_view.of_targets(chosen)
    found = [
        (name, miss)
        for skills in seen.values()
        for name, skill in skills.items()
        for miss in skill.misses
    ]
    for line in loading.summarize(found):
        yield Check(
            "agents", "warning", line, "Run `skillsync validate` on the skill's folder for the fix."
        )
